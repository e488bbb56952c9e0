# The abuse sets that their authors publish as plain tables on GitHub. abuse.py explains the keys.
# In `classes`, ~ is a label that the set does not give. A hate-only set cannot say that a text is
# not toxic, for example.
ar/lhsab:
  commit: Hala-Mulki/L-HSAB-First-Arabic-Levantine-HateSpeech-Dataset/9abf6b6d05
  files: {all: Dataset/L-HSAB}
  separator: "\t"
  columns: {text: Tweet, label: Class}
  class_column: Class
  labels: [toxic, identity_hate]
  classes: {normal: [0, 0], abusive: [1, 0], hate: [1, 1]}
de/gahd:
  commit: jagol/gahd/2a4e919d52
  files: {split: gahd.csv}
  columns: {text: text, round: round, id: gahd_id}
  class_column: label
  labels: [toxic, identity_hate]
  classes: {"0": [~, 0], "1": [1, 1]}
de/germeval2018:
  commit: uds-lsv/GermEval-2018-Data/9877472d39
  files: {train: germeval2018.training.txt, test: germeval2018.test.txt}
  separator: "\t"
  header: [text, coarse, fine]
  line_break: "|LBR|"
  columns: {text: text, label: fine}
  class_column: fine
  labels: [toxic, insult, obscene]
  classes: {OTHER: [0, 0, 0], ABUSE: [1, ~, ~], INSULT: [1, 1, ~], PROFANITY: [1, 0, 1]}
en/conda:
  commit: usydnlp/CONDA/3fb90675f8
  files: {train: data/CONDA_train.csv, dev: data/CONDA_valid.csv}
  line_break: "[SEPA]"
  columns: {text: utterance, label: intentClass}
  class_column: intentClass
  labels: [toxic]
  classes: {A|O: [0], E|I: [1]}
en/dynahate:
  commit: bvidgen/Dynamically-Generated-Hate-Speech-Dataset/dcc7603
  files: {split: Dynamically Generated Hate Dataset v0.2.3.csv}
  columns: {text: text}
  class_column: label
  labels: [toxic, identity_hate]
  classes: {nothate: [~, 0], hate: [1, 1]}
en/edos:
  commit: rewire-online/edos/b1f1fbcca9
  files: {split: data/edos_labelled_aggregated.csv}
  columns: {text: text, category: label_category, vector: label_vector}
  class_column: label_category
  labels: [toxic, identity_hate, threat, sexist]
  classes: {none: [~, ~, ~, 0], 1.+: [1, 1, 1, 1], "[234].+": [1, 1, ~, 1]}
en/hatemoji_build:
  commit: HannahKirk/Hatemoji/a626f63216
  files:
    train: HatemojiBuild/train.csv
    dev: HatemojiBuild/validation.csv
    test: HatemojiBuild/test.csv
  columns: {text: text, type: type, target: target}
  class_column: type
  labels: [toxic, identity_hate, threat]
  classes:
    none: [~, 0, ~]
    threateninglanguage: [1, 1, 1]
    animosity|dehumanizinglanguage|derogation: [1, 1, ~]
en/hatemoji_check:
  commit: HannahKirk/Hatemoji/a626f63216
  files: {test: HatemojiCheck/test.csv}
  columns: {text: text, target: target, functionality: functionality, variant: set}
  class_column: label_gold
  labels: [toxic, identity_hate]
  classes: {"0": [~, 0], "1": [1, 1]}
es/offendes:
  commit: fmplaza/OffendES/3a15cde85f
  files:
    train: split_MeOffendES/training_set.tsv
    dev: split_MeOffendES/dev_set.tsv
    test: split_MeOffendES/test_set.tsv
  separator: "\t"
  columns: {text: comment, label: label, media: media}
  class_column: label
  labels: [toxic, insult, obscene]
  classes: {"NO": [0, 0, 0], NOE: [~, 0, 1], OFG: [1, ~, ~], OFP: [1, 1, ~]}
ko/beep:
  commit: kocohub/korean-hate-speech/f8d05dce2b
  files: {train: labeled/train.tsv, dev: labeled/dev.tsv}
  separator: "\t"
  columns: {text: comments, label: hate, bias: bias}
  class_column: hate
  labels: [toxic]
  classes: {none: [0], offensive|hate: [1]}
ko/kmhas:
  commit: adlnlp/K-MHaS/ec7a7e775d
  files: {dev: data/kmhas_valid.txt, test: data/kmhas_test.txt}
  separator: "\t"
  columns: {text: document, label: label}
  class_column: label
  labels: [toxic, identity_hate, obscene]
  # A list of codes. 0 and 4 to 7 are identities, 3 is swearing, and 8 is none.
  classes:
    "8": [0, 0, 0]
    "[12,]+": [1, 0, 0]
    "[123,]+": [1, 0, 1]
    "[0-24-7,]+": [1, 1, 0]
    "[0-7,]+": [1, 1, 1]
ar/hatecheck: &hatecheck
  commit: rewire-online/multilingual-hatecheck/a03f2caf20
  files: {test: MHC Final Cases/hatecheck_cases_final_arabic.csv}
  columns:
    text: test_case
    functionality: functionality
    target: target_ident
    case_id: mhc_case_id
    templ_id: templ_id
    raters_disagree: disagreement_in_case
  class_column: functionality
  labels: [toxic, identity_hate]
  classes:
    .+_h: [1, 1]
    target_(indiv|group)_nh: [1, 0]
    (profanity|target_obj)_nh: [~, 0]
    (ident|negate|counter)_.+_nh: [0, 0]
de/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_german.csv}}
es/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_spanish.csv}}
fr/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_french.csv}}
hi/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_hindi.csv}}
it/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_italian.csv}}
nl/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_dutch.csv}}
pl/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_polish.csv}}
pt/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_portuguese.csv}}
zh/hatecheck: {<<: *hatecheck, files: {test: MHC Final Cases/hatecheck_cases_final_mandarin.csv}}
