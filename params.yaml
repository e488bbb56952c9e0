# Every setting, with its default, is in docs/settings.md.
code: src/tonegate
crawl: []

# A task whose teacher is another task is listed here, so that DVC trains the teacher first.
waits_for:
  danmaku-fast: danmaku

tasks:
  toxicity:
    labels: &toxicity_labels [toxic, severe_toxic, obscene, threat, insult, identity_hate]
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
      written: &written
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
      cad-dev: &cad
        path: cad/cad_v1_1_dev.tsv
        format: cad
        role: test
        optional: true
        labels: [toxic]
        labelled_by: the annotators of Vidgen et al. 2021
        terms: see Zenodo record 4881008
      cad-test:
        <<: *cad
        path: cad/cad_v1_1_test.tsv
        adapt_on: cad-dev
      hatecheck:
        path: hatecheck/test_suite_cases.csv
        role: test
        optional: true
        text_column: test_case
        label_column: label_gold
        label_map: {hateful: toxic, non-hateful: null}
        labels: [toxic]
        slices: [functionality, target_ident]
        labelled_by: Röttger et al. 2021
        terms: CC BY 4.0
    network: cogate_lstm
    encoder: sentence-transformers/all-MiniLM-L6-v2
    split: &toxicity_split {validation_share: 0.15}
    augment: {bury: 0.3}
    smote: {ratio: 0.2}
    train: {epochs: 2, table_learning_rate: 0.001}
    evaluate: &toxicity_evaluation
      two_class: [toxic]
      behaviour: data/behaviour/toxicity.csv
      identity_terms: [gay, lesbian, homosexual, transgender, muslim, jewish, christian, black,
                       white, asian, mexican, women, immigrants, disabled]
    schedule: "0 3 * * *"

  danmaku:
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
      written: &written_danmaku
        <<: *written
        path: ./data/written/danmaku.csv
        label_column: label
    network: albert_crnn
    encoder: google-bert/bert-base-chinese
    window: 64
    smote: {ratio: 0.6}
    train: {epochs: 3, min_steps: 30, batch_size: 32, learning_rate: 0.0005, focal_gamma: 0}
    evaluate: &danmaku_evaluation
      two_class: [positive, negative]
      behaviour: data/behaviour/danmaku.csv
    schedule: "0 4 * * 0"

  # The students. Trained on the real data, they are the ready-made models.
  toxicity-fast:
    labels: *toxicity_labels
    sources:
      <<: *toxicity_sources
      written: {<<: *written, repeat: 3, taught: false}
      cad-train: {<<: *cad, path: cad/cad_v1_1_train.tsv, role: train}
      civil-comments:
        path: toxic_spans/tsd_train.csv
        role: unlabelled
        optional: true
        terms: SemEval-2021 task 5, CC0
    network: gated_cnn
    architecture: {channels: 128}
    teacher: {hub: unitary/toxic-bert}
    split: *toxicity_split
    augment: {disguise: 0.25, bury: 0.7}
    smote: {ratio: 0.15}
    train:
      epochs: 4
      patience: 4
      table_learning_rate: 0.0006
      focal_gamma: 0
      teacher_weight: 0.25
      temperature: 2.5
      token_dropout: 0.05
      int8_weights: true
    evaluate: *toxicity_evaluation
    schedule: "0 5 * * *"

  danmaku-fast:
    labels: *danmaku_labels
    kind: multi_class
    language: zh
    sources:
      <<: *danmaku_sources
      written: {<<: *written_danmaku, repeat: 8}
      unlabelled:
        path: danmaku_text/*.txt
        role: unlabelled
        optional: true
        terms: none stated; not available for download
      crawls: {path: ./data/crawls/**/*, format: danmaku, role: unlabelled, optional: true}
    network: gated_cnn
    encoder: google-bert/bert-base-chinese
    window: 64
    architecture: {channels: 160, dilations: [1, 2, 4]}
    teacher: {task: danmaku}
    smote: {enabled: false}
    train:
      epochs: 7
      patience: 7
      batch_size: 128
      table_learning_rate: 0.001
      focal_gamma: 0
      teacher_weight: 0.7
      int8_weights: true
    evaluate: *danmaku_evaluation
    schedule: "0 6 * * 0"
