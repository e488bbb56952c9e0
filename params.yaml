# The two papers' tasks. docs/settings.md explains every key, and gives its default.

# Stages rerun when the code in this folder changes.
code: src/tonegate

# Links to videos whose danmaku each scheduled run crawls first.
crawl: []

# `student: teacher` for each task that another task teaches, so that the teacher is trained first.
waits_for: {}

tasks:
  # CoGate-LSTM, on toxic comments from Wikipedia.
  toxicity:
    labels: &toxicity_labels [toxic, severe_toxic, obscene, threat, insult, identity_hate]
    # Paths lie under data/raw, or under data/sample until you have real data. "./" is this folder.
    # A source is split 7:3, unless its role says that it is only for training or only for tests.
    sources: &toxicity_sources
      jigsaw:
        path: jigsaw/train.csv
        format: jigsaw
        labelled_by: Jigsaw's raters
        terms: CC0; text CC BY-SA
      jigsaw-extra:
        path: jigsaw_extra/train_extra.csv
        format: jigsaw
        role: train
        optional: true
        labelled_by: Jigsaw's raters
        terms: CC0; text CC BY-SA
      written:
        path: ./data/written/toxicity.csv
        role: train
        labelled_by: a model (model-written and model-labelled)
        terms: part of Tonegate
      kaggle-test:
        path: jigsaw/test.csv
        format: jigsaw
        role: test
        optional: true
        labelled_by: Jigsaw's raters
        terms: CC0; text CC BY-SA
      cad-dev:
        path: cad/cad_v1_1_dev.tsv
        format: cad
        role: test
        optional: true
        labels: [toxic]  # It says nothing about the other five.
        labelled_by: the annotators of Vidgen et al. 2021
        terms: CC BY 4.0
      cad-test:
        path: cad/cad_v1_1_test.tsv
        format: cad
        role: test
        optional: true
        labels: [toxic]
        adapt_on: cad-dev  # Also report scores with thresholds that were chosen on that source.
        labelled_by: the annotators of Vidgen et al. 2021
        terms: CC BY 4.0
      hatecheck:
        path: hatecheck/test_suite_cases.csv
        role: test
        optional: true
        text_column: test_case
        label_column: label_gold
        label_map: {hateful: identity_hate, non-hateful: null}
        slices: [functionality, target_ident]  # The report breaks scores down by these columns.
        labelled_by: Röttger et al. 2021
        terms: CC BY 4.0
    network: cogate_lstm
    encoder: sentence-transformers/all-MiniLM-L6-v2
    split:
      validation_share: 0.15  # More than the usual 0.1, since threats are so rare.
    augment:
      bury: 0.3  # This share of short toxic rows also appears amid harmless text.
    smote:
      ratio: 0.2  # Rare labels are filled up to a fifth of the commonest one.
    train:
      epochs: 2
      min_steps: 60  # Keeps a run on the sample short.
      table_learning_rate: 0.001
    # How thresholds are chosen. {} takes the best F1. Others: {precision: 0.9}, {recall: 0.8}, 0.7
    decisions:
      default: {}
    evaluate:
      two_class: [toxic]
      behaviour: data/behaviour/toxicity.csv
      identity_terms: [gay, lesbian, homosexual, transgender, muslim, jewish, christian, black,
                       white, asian, mexican, women, immigrants, disabled]
    # How much ROC-AUC a new model may lose and still replace the champion: on average, and by label.
    gate:
      margin: 0.005
      label_margin: 0.01
    schedule: "0 3 * * *"  # Every night at 3:00.

  # ALBERT-CRNN, on the sentiment of Chinese bullet comments.
  danmaku:
    labels: [positive, negative, neutral]
    kind: multi_class  # A comment has exactly one of them, and the highest score wins.
    language: zh
    sources:
      bilibili-people:
        path: danmaku/bilibili/labelled_by_people.csv
        label_column: label
        hold_out: {video: [BV1Ks41197Ne]}  # A whole video is kept for testing.
        # This set files being moved to tears under "sad", which is not dislike.
        ignore: [{label: negative, pattern: "泪目|感动|泪|看哭|哭了"}]
        labelled_by: the six people of MelkiorOno/DanmakuMarked-data
        terms: none stated
      bilibili:
        path: danmaku/bilibili/model_labelled.csv
        label_column: label
        optional: true
        labelled_by: a model (model-labelled)
        terms: none stated; not available for download
      iqiyi:
        path: danmaku/iqiyi/model_labelled.csv
        label_column: label
        optional: true
        labelled_by: a model (model-labelled)
        terms: none stated; not available for download
      tencent:
        path: danmaku/tencent/model_labelled.csv
        label_column: label
        optional: true
        hold_out: {video: [脱口秀大会第五季第十期上]}
        labelled_by: a model (model-labelled)
        terms: none stated; not available for download
      written:
        path: ./data/written/danmaku.csv
        role: train
        label_column: label
        labelled_by: a model (model-written and model-labelled)
        terms: part of Tonegate
      unlabelled:  # Only teachers and word vectors read it, as in the studies.
        path: danmaku_text/*.txt
        role: unlabelled
        optional: true
        terms: none stated; not available for download
    network: albert_crnn
    encoder: google-bert/bert-base-chinese
    window: 64
    smote:
      ratio: 0.6
    train:
      epochs: 3
      min_steps: 30
      batch_size: 32
      learning_rate: 0.0005
      focal_gamma: 0  # Plain cross-entropy, as in the paper.
    evaluate:
      two_class: [positive, negative]
      behaviour: data/behaviour/danmaku.csv
    gate:
      margin: 0.005
      label_margin: 0.01
    schedule: "0 4 * * 0"  # Sundays at 4:00.
