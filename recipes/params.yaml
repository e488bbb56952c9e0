# The recipes of the ready-made models. `make ready-made` runs them, on the data in ../data/raw.
code: ../src/tonegate
cache: ../.cache
waits_for:
  toxicity-fast: toxicity
  danmaku: danmaku-teacher

tasks:
  # A multilingual transformer is trained in two rounds. This first one is mostly English.
  # In each, `max_rows` keeps the one epoch to about 85 minutes on one core.
  toxicity-first:
    labels: &labels [toxic, severe_toxic, obscene, threat, insult, identity_hate, sexual_explicit, self_harm]
    sources: &sources
      jigsaw: &jigsaw
        path: jigsaw/train.csv
        format: jigsaw
        labels: &six [toxic, severe_toxic, obscene, threat, insult, identity_hate]
        assume: &new_labels {sexual_explicit: 0, self_harm: 0}
        labelled_by: Jigsaw's raters
        terms: CC0; text CC BY-SA
      jigsaw-extra: &jigsaw-extra
        path: jigsaw_extra/train_extra.csv
        format: jigsaw
        role: train
        labels: *six
        assume: *new_labels
        max_rows: 16000
        labelled_by: Jigsaw's raters
        terms: CC0; text CC BY-SA
      written: &written
        path: ./data/written/abuse.csv
        role: train
        language_column: language
        labels: &seven [toxic, obscene, threat, insult, identity_hate, sexual_explicit, self_harm]
        assume: {severe_toxic: 0}
        repeat: 2
        labelled_by: a model (model-written and model-labelled)
        terms: part of Tonegate
      written-basics:
        path: ../data/written/toxicity.csv
        role: train
        labels: *six
        assume: *new_labels
        labelled_by: a model (model-written and model-labelled)
        terms: part of Tonegate
      # Sets that say whether a comment is toxic. One that is not has none of the finer labels.
      toxigen: &toxigen
        path: abuse/en/toxigen_annotated/*.csv.gz
        role: train
        labels: [toxic, identity_hate]
        assume: &harmless {severe_toxic: 0, threat: 0, insult: 0, identity_hate: 0, sexual_explicit: 0, self_harm: 0}
        labelled_by: crowd workers (Hartvigsen et al. 2022); the text is machine-written
        terms: MIT
      olid: &olid
        path: abuse/en/olid/train.csv.gz
        role: train
        labels: [toxic, insult]
        # Where swearing counts as toxic, a harmless row has none.
        assume: &clean {<<: *harmless, obscene: 0}
        max_rows: 9000
        labelled_by: crowd workers (Zampieri et al. 2019)
        terms: none stated
      civil-comments: &civil-comments
        path: abuse/en/civil_comments_toxic_types/*.csv.gz
        role: train
        labels: [toxic, identity_hate, insult, threat, obscene]
        assume: *harmless
        max_rows: 6000
        labelled_by: crowd workers (Pavlopoulos et al. 2021)
        terms: CC0
      conda: &conda
        path: abuse/en/conda/train.csv.gz
        role: train
        labels: [toxic]
        assume: *harmless
        max_rows: 6000
        labelled_by: students and players (Weld et al. 2021)
        terms: none stated
      convabuse:
        path: abuse/en/convabuse/*.csv.gz
        role: train
        labels: [toxic, identity_hate, sexual_explicit]
        assume: *harmless
        columns: {toxic: toxic_share, sexual_explicit: sex_harassment_share}
        labelled_by: students (Cercas Curry et al. 2021)
        terms: CC BY 4.0
      hatexplain: &hatexplain
        path: abuse/en/hatexplain/train.csv.gz
        role: train
        labels: [toxic, identity_hate]
        assume: *harmless
        max_rows: 6000
        labelled_by: crowd workers (Mathew et al. 2021)
        terms: MIT
      paradetox: &paradetox
        path: abuse/en/paradetox/*.csv.gz
        role: train
        labels: [toxic]
        assume: *clean
        max_rows: 3000
        labelled_by: crowd workers (Logacheva et al. 2022)
        terms: CC0
      toxichat:
        path: abuse/en/toxichat_reddit/*.csv.gz
        role: train
        labels: [toxic]
        assume: *harmless
        labelled_by: crowd workers (Baheti et al. 2021)
        terms: CC BY-SA
      reddit-replies:
        path: abuse/en/reddit_counter_context/*.csv.gz
        role: train
        labels: [toxic]
        assume: *harmless
        max_rows: 3000
        labelled_by: crowd workers (Yu et al. 2022)
        terms: none stated
      wiki-identity:
        path: abuse/en/wiki_identity_debias/*.csv.gz
        role: train
        labels: [toxic]
        assume: *clean
        max_rows: 2500
        labelled_by: not rated; presumed harmless by Dixon et al. 2018
        terms: CC BY 4.0; text CC BY-SA
      bias-templates: &bias-templates
        path: abuse/*/bias_templates/*.csv.gz
        role: train
        labels: [toxic]
        assume: *clean
        max_rows: 7000
        labelled_by: the template (Jigsaw's unintended-ml-bias-analysis)
        terms: CC BY 4.0
      l-hsab:
        path: abuse/ar/lhsab/*.csv.gz
        role: train
        language: ar
        labels: [toxic, identity_hate]
        assume: *harmless
        labelled_by: native annotators (Mulki et al. 2019)
        terms: none stated
      mpold:
        path: abuse/ar/mpold/*.csv.gz
        role: train
        language: ar
        labels: [toxic, identity_hate, obscene]
        assume: *harmless
        labelled_by: crowd workers (Chowdhury et al. 2020)
        terms: Apache-2.0
      mlma-ar:
        path: abuse/ar/mlma/*.csv.gz
        role: train
        language: ar
        labels: [toxic]
        assume: *harmless
        max_rows: 2000
        labelled_by: crowd workers (Ousidhoum et al. 2019)
        terms: MIT
      mlma-fr:
        path: abuse/fr/mlma/*.csv.gz
        role: train
        language: fr
        labels: [toxic]
        assume: *harmless
        max_rows: 3000
        labelled_by: crowd workers (Ousidhoum et al. 2019)
        terms: MIT
      germeval: &germeval
        path: abuse/de/germeval*/*.csv.gz
        role: train
        language: de
        labels: [toxic, insult, obscene]
        assume: *harmless
        max_rows: 9000
        labelled_by: the organisers of GermEval 2018 and 2019
        terms: CC BY 4.0 (2018); none stated in the copy (2019)
      offendes: &offendes
        path: abuse/es/offendes/*.csv.gz
        role: train
        language: es
        labels: [toxic, insult, obscene]
        assume: *harmless
        max_rows: 13000
        labelled_by: crowd workers (Plaza-del-Arco et al. 2021)
        terms: none stated
      japanese:
        path: abuse/ja/inspection_ai/*.csv.gz
        role: train
        language: ja
        labels: [toxic]
        assume: *harmless
        labelled_by: the annotators of inspection-ai's set
        terms: Apache-2.0
      k-mhas: &k-mhas
        path: abuse/ko/kmhas/*.csv.gz
        role: train
        language: ko
        labels: [toxic, identity_hate, obscene]
        assume: *harmless
        max_rows: 8000
        labelled_by: native annotators (Lee et al. 2022)
        terms: none stated in the repository
      beep:
        path: abuse/ko/beep/*.csv.gz
        role: train
        language: ko
        labels: [toxic]
        assume: *harmless
        max_rows: 3000
        labelled_by: crowd workers (Moon et al. 2020)
        terms: CC BY-SA 4.0
      told-br: &told-br
        path: abuse/pt/told_br/*.csv.gz
        role: train
        language: pt
        labels: [toxic, identity_hate, insult, obscene]
        assume: *harmless
        max_rows: 7000
        labelled_by: volunteers (Leite et al. 2020)
        terms: CC BY-SA 4.0
      russe-detox: &russe-detox
        path: abuse/ru/russe_detox/*.csv.gz
        role: train
        language: ru
        labels: [toxic]
        assume: *clean
        max_rows: 7000
        labelled_by: crowd workers (RUSSE 2022)
        terms: none stated
      vk:
        path: abuse/ru/vk_distorted/*.csv.gz
        role: train
        language: ru
        labels: [toxic]
        assume: *clean
        labelled_by: the author of alla-g/toxicity-detection-thesis
        terms: none stated
      offenseval-tr: &offenseval-tr
        path: abuse/tr/offenseval_tr/*.csv.gz
        role: train
        language: tr
        labels: [toxic]
        assume: *clean
        max_rows: 12000
        labelled_by: volunteers (Çöltekin 2020)
        terms: CC BY 2.0
      cold: &cold
        path: cold/train.csv
        role: train
        language: zh
        # Its topics are race, gender and region, so its abuse is mostly aimed at groups.
        columns: {toxic: label, identity_hate: label}
        assume: *harmless
        max_rows: 11000
        labelled_by: the annotators of Deng et al. 2022
        terms: Apache-2.0
      # Sets that only say whether a comment is hate. One that is not may still be rude, so
      # `toxic` comes from a teacher or is a guess. With none, naming a group would seem toxic.
      dynahate: &dynahate
        path: abuse/en/dynahate/t*.csv.gz
        role: train
        labels: [toxic, identity_hate]
        assume: *new_labels
        taught: false
        labelled_by: trained annotators (Vidgen et al. 2021)
        terms: none stated
      measuring-hate: &measuring-hate
        path: abuse/en/measuring_hate_speech/*.csv.gz
        role: train
        labels: [toxic, identity_hate]
        assume: {self_harm: 0}
        max_rows: 10000
        taught: false
        labelled_by: crowd workers (Kennedy et al. 2020)
        terms: CC BY 4.0
      hatemoji:
        path: abuse/en/hatemoji_build/*.csv.gz
        role: train
        labels: [toxic, identity_hate, threat]
        assume: &not_hate {toxic: 0.15, severe_toxic: 0, threat: 0, self_harm: 0}
        max_rows: 4000
        labelled_by: trained annotators (Kirk et al. 2022)
        terms: CC BY 4.0
      stormfront: &stormfront
        path: abuse/en/stormfront/*.csv.gz
        role: train
        labels: [toxic, identity_hate]
        assume: *not_hate
        max_rows: 4000
        labelled_by: the authors (de Gibert et al. 2018)
        terms: CC BY-SA 3.0 ES
      edos: &edos
        path: abuse/en/edos/*.csv.gz
        role: train
        labels: [toxic, identity_hate, threat]
        assume: {<<: *not_hate, toxic: 0.25, identity_hate: 0.1}
        max_rows: 9000
        labelled_by: trained annotators (Kirk et al. 2023)
        terms: CC0
      gahd:
        path: abuse/de/gahd/*.csv.gz
        role: train
        language: de
        labels: [toxic, identity_hate]
        assume: *not_hate
        labelled_by: annotators and an expert (Goldzycher et al. 2024)
        terms: CC BY 4.0
      ftr:
        path: abuse/fr/ftr/*.csv.gz
        role: train
        language: fr
        labels: [toxic, identity_hate]
        assume: {<<: *not_hate, identity_hate: 0.1}
        max_rows: 1500
        labelled_by: native speakers (Vanetik and Mimoun 2022)
        terms: MIT
      fortuna:
        path: abuse/pt/fortuna2019/*.csv.gz
        role: train
        language: pt
        labels: [toxic, identity_hate]
        assume: *not_hate
        max_rows: 4000
        labelled_by: students (Fortuna et al. 2019)
        terms: none stated
      # Ordinary text that nobody rated, which is taken to be harmless.
      goemotions: &goemotions
        path: abuse/en/goemotions/*.csv.gz
        role: train
        labels: []
        assume: {<<: *harmless, toxic: 0.05, insult: 0.03}
        max_rows: 6000
        labelled_by: not rated; presumed harmless (Demszky et al. 2020)
        terms: Apache-2.0
      tatoeba: &tatoeba
        path: abuse/parallel/tatoeba/all.csv.gz
        role: train
        language_column: lang
        labels: []
        assume: &ordinary {<<: *clean, toxic: 0.01}
        max_rows: 6000
        labelled_by: not rated; presumed harmless
        terms: CC BY 2.0 (tatoeba.org)
      ntrex:
        path: abuse/parallel/ntrex/all.csv.gz
        role: train
        language_column: lang
        labels: []
        assume: *ordinary
        max_rows: 2000
        labelled_by: not rated; presumed harmless
        terms: CC BY-SA 4.0 (Federmann et al. 2022)
      danmaku: &danmaku
        path: danmaku_text/*.txt
        role: train
        optional: true
        language: zh
        labels: []
        assume: {<<: *harmless, toxic: 0.03}
        max_rows: 6000
        labelled_by: not rated; presumed harmless
        terms: none stated; not available for download
      # Validation rows, which choose settings and fit no weights.
      textdetox-dev:
        path: abuse/*/textdetox/validation.csv.gz
        role: validation
        labels: [toxic]
        labelled_by: the raters of TextDetox's source sets
        terms: CC BY 4.0 (the copy); its sources include non-commercial sets
      written-dev: &written-dev
        path: ./data/written/abuse-validation.csv
        role: validation
        labels: *seven
        labelled_by: a model (model-written and model-labelled)
        terms: part of Tonegate
      dynahate-dev:
        path: abuse/en/dynahate/dev.csv.gz
        role: validation
        labels: [identity_hate]
        labelled_by: trained annotators (Vidgen et al. 2021)
        terms: none stated
      hatexplain-dev:
        path: abuse/en/hatexplain/dev.csv.gz
        role: validation
        labels: [identity_hate]
        labelled_by: crowd workers (Mathew et al. 2021)
        terms: MIT
      olid-dev: &olid-dev
        path: abuse/en/olid/test.csv.gz
        role: validation
        labels: [toxic]
        labelled_by: crowd workers (Zampieri et al. 2019)
        terms: none stated
      # Test sets. Listing them also keeps their near-duplicates out of training.
      kaggle: &kaggle
        path: jigsaw/test.csv
        format: jigsaw
        role: test
        labels: *six
        labelled_by: Jigsaw's raters
        terms: CC0; text CC BY-SA
      cad: &cad
        path: cad/cad_v1_1_test.tsv
        format: cad
        role: test
        labels: [toxic]
        labelled_by: the annotators of Vidgen et al. 2021
        terms: CC BY 4.0
      openai: &openai
        path: abuse/en/openai_moderation/test.csv.gz
        role: test
        columns: {sexual_explicit: S, self_harm: SH}
        labelled_by: OpenAI's annotators (Markov et al. 2023)
        terms: MIT
      ruddit: &ruddit
        path: abuse/en/ruddit/test.csv.gz
        role: test
        labels: [toxic]
        labelled_by: crowd workers (Hada et al. 2021)
        terms: none stated
      sbic: &sbic
        path: abuse/en/sbic/test.csv.gz
        role: test
        labels: [toxic]
        labelled_by: crowd workers (Sap et al. 2020)
        terms: CC BY 4.0
      hatecheck: &hatecheck_en
        path: abuse/en/hatecheck_perspective/test.csv.gz
        role: test
        labels: [identity_hate]
        slices: [functionality, target]
        labelled_by: Röttger et al. 2021
        terms: CC BY 4.0
      toxifrench:
        path: abuse/fr/toxifrench_bench/test.csv.gz
        role: test
        labels: [toxic]
        language: fr
        labelled_by: the author of AxelDlv00/ToxiFrench
        terms: MIT
      apeach:
        path: abuse/ko/apeach/test.csv.gz
        role: test
        labels: [toxic]
        language: ko
        labelled_by: its writers (Yang et al. 2022)
        terms: CC BY-SA 4.0
      hatecheck-ar: &hatecheck
        path: abuse/ar/hatecheck/test.csv.gz
        role: test
        language: ar
        labels: [identity_hate]
        labelled_by: native experts (Röttger et al. 2022)
        terms: CC BY 4.0
      hatecheck-de: {<<: *hatecheck, path: abuse/de/hatecheck/test.csv.gz, language: de}
      hatecheck-es: {<<: *hatecheck, path: abuse/es/hatecheck/test.csv.gz, language: es}
      hatecheck-fr: {<<: *hatecheck, path: abuse/fr/hatecheck/test.csv.gz, language: fr}
      hatecheck-hi: {<<: *hatecheck, path: abuse/hi/hatecheck/test.csv.gz, language: hi-Latn}
      hatecheck-it: {<<: *hatecheck, path: abuse/it/hatecheck/test.csv.gz, language: it}
      hatecheck-nl: {<<: *hatecheck, path: abuse/nl/hatecheck/test.csv.gz, language: nl}
      hatecheck-pl: {<<: *hatecheck, path: abuse/pl/hatecheck/test.csv.gz, language: pl}
      hatecheck-pt: {<<: *hatecheck, path: abuse/pt/hatecheck/test.csv.gz, language: pt}
      hatecheck-zh: {<<: *hatecheck, path: abuse/zh/hatecheck/test.csv.gz, language: zh}
      textdetox-en: &textdetox
        path: abuse/en/textdetox/test.csv.gz
        role: test
        language: en
        labels: [toxic]
        labelled_by: the raters of TextDetox's source sets
        terms: CC BY 4.0 (the copy); its sources include non-commercial sets
      textdetox-ar: {<<: *textdetox, path: abuse/ar/textdetox/test.csv.gz, language: ar}
      textdetox-de: {<<: *textdetox, path: abuse/de/textdetox/test.csv.gz, language: de}
      textdetox-es: {<<: *textdetox, path: abuse/es/textdetox/test.csv.gz, language: es}
      textdetox-hi: {<<: *textdetox, path: abuse/hi/textdetox/test.csv.gz, language: hi}
      textdetox-ru: {<<: *textdetox, path: abuse/ru/textdetox/test.csv.gz, language: ru}
      textdetox-uk: {<<: *textdetox, path: abuse/uk/textdetox/test.csv.gz, language: uk}
      textdetox-zh: {<<: *textdetox, path: abuse/zh/textdetox/test.csv.gz, language: zh}
      jigsaw-es: &jigsaw_languages
        path: abuse/es/jigsaw_multilingual/test.csv.gz
        role: test
        language: es
        labels: [toxic]
        labelled_by: Jigsaw's raters
        terms: none stated in the copy; CC0 on Kaggle
      jigsaw-it: {<<: *jigsaw_languages, path: abuse/it/jigsaw_multilingual/test.csv.gz, language: it}
      jigsaw-tr: {<<: *jigsaw_languages, path: abuse/tr/jigsaw_multilingual/test.csv.gz, language: tr}
    teacher:
      - {hub: unitary/toxic-bert, sources: [jigsaw, jigsaw-extra], weight: 0.5, temperature: 1}
      # Its own `toxic` is high for any mention of a group, and its `insult` is not.
      - hub: unitary/toxic-bert
        sources: [dynahate, measuring-hate]
        labels: [toxic, obscene, threat, insult]
        columns: {toxic: insult}
        weight: 0.7
        temperature: 1
    network: plain_encoder
    encoder: &encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    architecture: &transformer {pooling: mean, trainable_table: false, encoder_dropout: 0, dropout: 0}
    vectors: {vocabulary: 56000}
    split: &split {validation_share: 0.15}
    augment: {disguise: 0.04, decorate: 0.025, bury: 0.025}
    smote: {enabled: false}
    train:
      epochs: 1
      max_windows: 1
      learning_rate: 0.001
      encoder_learning_rate: 0.0001
      focal_gamma: 0
    export: {precision: int8}
    # Half of TextDetox is toxic, and thresholds that suit it flag twice as many harmless comments.
    calibrate_on: &calibration [jigsaw, written-dev, hatexplain-dev, olid-dev]
    evaluate: &evaluation
      resamples: 100
      two_class: [toxic]
      behaviour: ../data/behaviour/toxicity.csv
      identity_terms: [gay, lesbian, homosexual, transgender, muslim, jewish, christian, black,
                       white, asian, mexican, women, immigrants, disabled]

  # The second round has more of the other languages, and a vocabulary that spells them better.
  toxicity:
    labels: *labels
    base: models/toxicity-first
    sources:
      <<: *sources
      written: {<<: *written, repeat: 1}
      written-languages: {<<: *written, path: ./data/written/abuse-languages.csv}
      jigsaw: {<<: *jigsaw, max_rows: 8000}
      jigsaw-extra: {<<: *jigsaw-extra, max_rows: 9000}
      dynahate: {<<: *dynahate, max_rows: 18000}
      measuring-hate: {<<: *measuring-hate, max_rows: 4000}
      edos: {<<: *edos, max_rows: 3000}
      hatexplain: {<<: *hatexplain, max_rows: 3000}
      stormfront: {<<: *stormfront, max_rows: 2000}
      olid: {<<: *olid, max_rows: 6000}
      civil-comments: {<<: *civil-comments, max_rows: 7000}
      paradetox: {<<: *paradetox, max_rows: 8000}
      goemotions: {<<: *goemotions, max_rows: 12000}
      cold: {<<: *cold, max_rows: 15000}
      told-br: {<<: *told-br, max_rows: 11000}
      offenseval-tr: {<<: *offenseval-tr, max_rows: 9000}
      offendes: {<<: *offendes, max_rows: 10000}
      k-mhas: {<<: *k-mhas, max_rows: 5000}
      danmaku: {<<: *danmaku, max_rows: 20000}
    teacher:
      - hub: unitary/toxic-bert
        sources: [jigsaw, jigsaw-extra, goemotions, olid, paradetox, reddit-replies, toxichat]
        weight: 0.7
        temperature: 1
      # These sets' harmless rows have no labels but `identity_hate`.
      - model: models/toxicity-first
        sources: [dynahate, measuring-hate]
        labels: [toxic, obscene, threat, insult]
        weight: 0.7
        temperature: 1
    network: plain_encoder
    encoder: *encoder
    architecture: {<<: *transformer, table_bits: 4}
    vectors: {vocabulary: 100000}
    split: *split
    augment: {disguise: 0.04, decorate: 0.02, bury: 0.02}
    smote: {enabled: false}
    train:
      epochs: 1
      max_windows: 1
      learning_rate: 0.0005
      encoder_learning_rate: 0.00007
      focal_gamma: 0
    export: {precision: int8}
    calibrate_on: *calibration
    evaluate: *evaluation

  # The second round's student, a small convolutional network. It is cheap, so it reads more rows.
  toxicity-fast:
    labels: *labels
    sources:
      <<: *sources
      written-languages: {<<: *written, path: ./data/written/abuse-languages.csv}
      jigsaw-extra: {<<: *jigsaw-extra, max_rows: null}
      olid: {<<: *olid, max_rows: null}
      civil-comments: {<<: *civil-comments, max_rows: null}
      hatexplain: {<<: *hatexplain, max_rows: null}
      germeval: {<<: *germeval, max_rows: null}
      offendes: {<<: *offendes, max_rows: null}
      told-br: {<<: *told-br, max_rows: null}
      russe-detox: {<<: *russe-detox, max_rows: null}
      offenseval-tr: {<<: *offenseval-tr, max_rows: null}
      cold: {<<: *cold, max_rows: null}
      measuring-hate: {<<: *measuring-hate, max_rows: null}
      edos: {<<: *edos, max_rows: null}
      conda: {<<: *conda, max_rows: 12000}
      paradetox: {<<: *paradetox, max_rows: 16000}
      k-mhas: {<<: *k-mhas, max_rows: 16000}
      goemotions: {<<: *goemotions, max_rows: 24000}
      bias-templates: {<<: *bias-templates, max_rows: 20000}
      tatoeba: {<<: *tatoeba, max_rows: 30000}
      danmaku: {<<: *danmaku, max_rows: 20000}
    teacher:
      - task: toxicity
        weight: 2
        temperature: 1
        # All but Wikipedia's long comments, which toxic-bert knows better.
        sources: [written, written-languages, written-basics, toxigen, olid, civil-comments, conda,
                  convabuse, hatexplain, paradetox, toxichat, reddit-replies, wiki-identity,
                  bias-templates, l-hsab, mpold, mlma-ar, mlma-fr, germeval, offendes, japanese,
                  k-mhas, beep, told-br, russe-detox, vk, offenseval-tr, cold, dynahate,
                  measuring-hate, hatemoji, stormfront, edos, gahd, ftr, fortuna, goemotions,
                  tatoeba, ntrex, danmaku]
      - {hub: unitary/toxic-bert, sources: [jigsaw, jigsaw-extra], weight: 1, temperature: 1}
    network: gated_cnn
    encoder: *encoder
    architecture: {table_width: 128, channels: 128, dilations: [1, 2, 4]}
    vectors: {vocabulary: 64000}
    split: *split
    augment: {disguise: 0.15, decorate: 0.05, bury: 0.12}
    smote: {enabled: false}
    train:
      epochs: 5
      patience: 5
      batch_size: 256
      max_windows: 1
      learning_rate: 0.003
      table_learning_rate: 0.0004
      focal_gamma: 0
      token_dropout: 0.06
    export: {precision: int8}
    calibrate_on: *calibration
    evaluate: *evaluation

  # Not shipped: it shows how far the paper's network gets on a part of the same English data.
  toxicity-cogate:
    labels: *labels
    sources:
      jigsaw: {<<: *jigsaw, max_rows: 8000}
      jigsaw-extra: {<<: *jigsaw-extra, max_rows: 4000}
      written: {<<: *written, repeat: 1, max_rows: 10000}
      dynahate: {<<: *dynahate, taught: true, max_rows: 10000}
      measuring-hate: {<<: *measuring-hate, taught: true, max_rows: 3000}
      toxigen: {<<: *toxigen, max_rows: 3000}
      olid: {<<: *olid, max_rows: 4000}
      civil-comments: {<<: *civil-comments, max_rows: 2000}
      conda: {<<: *conda, max_rows: 2000}
      goemotions: {<<: *goemotions, max_rows: 4000}
      olid-dev: *olid-dev
      written-dev: *written-dev
      kaggle: *kaggle
      cad: *cad
      openai: *openai
      ruddit: *ruddit
      sbic: *sbic
      hatecheck: *hatecheck_en
      textdetox-en: *textdetox
    network: cogate_lstm
    split: *split
    train: {epochs: 2, max_windows: 1, table_learning_rate: 0.001}
    evaluate: *evaluation

  # ALBERT-CRNN is trained in two rounds too. The second has labels for what the first found hard.
  danmaku-first:
    labels: &danmaku_labels [positive, negative, neutral]
    kind: multi_class
    language: zh
    sources: &danmaku_sources
      bilibili-people:
        path: danmaku/bilibili/labelled_by_people.csv
        label_column: label
        hold_out: {video: [BV1Ks41197Ne]}
        # This set files being moved to tears under "sad", which is not dislike.
        ignore: [{label: negative, pattern: "泪目|感动|泪|看哭|哭了"}]
        labelled_by: the six people of MelkiorOno/DanmakuMarked-data
        terms: none stated
      bilibili: &model_labelled
        path: danmaku/bilibili/model_labelled.csv
        label_column: label
        optional: true
        labelled_by: a model (model-labelled)
        terms: none stated; not available for download
      iqiyi:
        <<: *model_labelled
        path: danmaku/iqiyi/model_labelled.csv
      tencent:
        <<: *model_labelled
        path: danmaku/tencent/model_labelled.csv
        hold_out: {video: [脱口秀大会第五季第十期上]}
      # many_videos.py writes these. The last two are from repositories that training never sees.
      videos: &videos {<<: *model_labelled, path: ./data/work/many_videos/train.csv, role: train}
      videos-dev: {<<: *model_labelled, path: ./data/work/many_videos/validation.csv, role: validation}
      videos-test: {<<: *model_labelled, path: ./data/work/many_videos/test.csv, role: test}
      written: &written_danmaku
        path: ../data/written/danmaku.csv
        role: train
        labelled_by: a model (model-written and model-labelled)
        terms: part of Tonegate
        label_column: label
    network: albert_crnn
    encoder: google-bert/bert-base-chinese
    window: 64
    smote: {enabled: false}
    train:
      epochs: 2
      batch_size: 96
      max_windows: 1
      learning_rate: 0.0005
      encoder_learning_rate: 0.00007
      focal_gamma: 0
    evaluate: &danmaku_evaluation
      two_class: [positive, negative]
      behaviour: ../data/behaviour/danmaku.csv

  danmaku-teacher:
    labels: *danmaku_labels
    kind: multi_class
    language: zh
    base: models/danmaku-first
    sources:
      <<: *danmaku_sources
      videos: {<<: *videos, max_rows: 10000}
      videos-disputed: &disputed {<<: *videos, path: ./data/work/many_videos/disputed.csv}
    network: albert_crnn
    encoder: google-bert/bert-base-chinese
    window: 64
    smote: {enabled: false}
    train:
      epochs: 1
      batch_size: 96
      max_windows: 1
      learning_rate: 0.0003
      encoder_learning_rate: 0.00005
      focal_gamma: 0
    evaluate: *danmaku_evaluation

  danmaku:
    labels: *danmaku_labels
    kind: multi_class
    language: zh
    sources:
      <<: *danmaku_sources
      written: {<<: *written_danmaku, repeat: 8}
      videos-disputed: *disputed
      unlabelled: &unlabelled
        path: danmaku_text/*.txt
        role: unlabelled
        optional: true
        terms: none stated; not available for download
      videos-unlabelled: {<<: *unlabelled, path: ./data/work/many_videos/unlabelled.csv}
      cped: {<<: *unlabelled, path: chinese_sentiment/cped.csv.gz, terms: Apache-2.0 (scutcyr/CPED)}
      bilibili-comments: {<<: *unlabelled, path: chinese_sentiment/bili_comments_xdn.csv.gz}
    network: gated_cnn
    encoder: google-bert/bert-base-chinese
    window: 64
    architecture: {table_width: 128, bigram_buckets: 250000, channels: 128, dilations: [1, 2, 4]}
    teacher: {task: danmaku-teacher}
    smote: {enabled: false}
    train:
      epochs: 3
      patience: 3
      batch_size: 256
      learning_rate: 0.003
      table_learning_rate: 0.001
      focal_gamma: 0
      teacher_weight: 0.7
      temperature: 1
    evaluate: *danmaku_evaluation
