# Run by `tonegate study run`, never by `dvc repro`. The keys are explained in docs/studies.md.
studies:
  cogate-paper:
    task: toxicity
    sources: &toxicity_sources [jigsaw, jigsaw-extra, cad-dev, cad-test]
    rare_labels: &rare_labels [severe_toxic, threat, identity_hate]
    settings:
      split: &subsample {labelled_rows: 8000}
      smote: {enabled: false}
    arms:
      CoGate-LSTM: &paper
        network: cogate_lstm
        preset: cogate-paper
        smote: {enabled: true, ratio: 0.2}
        train: {epochs: 5, patience: 5}
      CoGate-LSTM, no gate: {<<: *paper, architecture: {gate: none}}
      CoGate-LSTM, no encoder:
        network: cogate_lstm
        architecture: {sentence: none}
        train: &three_epochs {epochs: 3, patience: 3, table_learning_rate: 0.001}
      TF-IDF: {network: tfidf_logistic, window: 512, seeds: 1}
      XGBoost: {network: tfidf_xgboost, window: 512}
      BERT-base:
        network: plain_encoder
        encoder: google-bert/bert-base-uncased
        train: {epochs: 1, batch_size: 16, focal_gamma: 0, rare_label_weight: 0}
        seeds: 1
    claims:
      - {says: Two-class F1, figure: &f1 jigsaw/two_class_f1, arm: CoGate-LSTM, paper: 88.1}
      - {says: "The same figure, read as six-label F1", figure: jigsaw/macro_f1, arm: CoGate-LSTM,
         paper: 88.1}
      - {says: Accuracy, figure: jigsaw/two_class_accuracy, arm: CoGate-LSTM, paper: 96}
      - {says: F1 over BERT, figure: *f1, arm: CoGate-LSTM, over: BERT-base, paper: 6.9}
      - {says: F1 over XGBoost, figure: *f1, arm: CoGate-LSTM, over: XGBoost, paper: 4.7}
      - &rare {says: "`severe_toxic` F1 over BERT, relative %", figure: jigsaw/severe_toxic.f1,
               arm: CoGate-LSTM, over: BERT-base, relative: true, paper: 71}
      - {<<: *rare, says: "`threat` F1 over BERT, relative %", figure: jigsaw/threat.f1, paper: 33}
      - {<<: *rare, says: "`identity_hate` F1 over BERT, relative %",
         figure: jigsaw/identity_hate.f1, paper: 28}
      - {says: The gate adds F1, figure: *f1, arm: CoGate-LSTM, over: "CoGate-LSTM, no gate",
         paper: 4.8}
      - {says: The gate raises rare labels' share of the gradient, figure: gradients/rare_share,
         arm: CoGate-LSTM, over: "CoGate-LSTM, no gate"}
      - {says: "CAD F1, zero-shot", figure: cad-test/two_class_f1, arm: CoGate-LSTM, paper: 71}
      - {says: "CAD F1, thresholds adapted", figure: cad-test-adapted/two_class_f1,
         arm: CoGate-LSTM, paper: 73}
      - {says: "Milliseconds a comment, at most", figure: timing/milliseconds, arm: CoGate-LSTM,
         paper: 570}
      - {says: "Milliseconds beyond BERT's, at most", figure: timing/milliseconds,
         arm: CoGate-LSTM, over: BERT-base, paper: 48}
    tables:
      - title: Jigsaw's test rows
        plot: cogate-baselines
        columns: &jigsaw
          Two-class F1: *f1
          Six-label F1: jigsaw/macro_f1
          Mean ROC-AUC: jigsaw/mean_roc_auc
          Milliseconds: timing/milliseconds
      - title: F1 of the rare labels, and two-class F1 on CAD
        columns:
          severe_toxic: jigsaw/severe_toxic.f1
          threat: jigsaw/threat.f1
          identity_hate: jigsaw/identity_hate.f1
          CAD: cad-test/two_class_f1
          CAD, adapted: cad-test-adapted/two_class_f1

  cogate-ablations:
    task: toxicity
    sources: *toxicity_sources
    rare_labels: *rare_labels
    settings: {network: cogate_lstm, split: *subsample, smote: {ratio: 0.2}, train: *three_epochs}
    arms:
      Whole: {}
      No gate: {architecture: {gate: none}}
      Linear gate: {architecture: {gate: linear}}
      MLP gate: {architecture: {gate: mlp}}
      No characters: {architecture: {characters: false}}
      No attention: {architecture: {attention: false}}
      No SMOTE: {smote: {enabled: false}}
      SMOTE ratio 0.5: {smote: {ratio: 0.5}, seeds: 2}
      SMOTE ratio 1: {smote: {ratio: 1}, seeds: 2}
      Cross-entropy: {train: {focal_gamma: 0, rare_label_weight: 0}, seeds: 2}
      Focal gamma 0: {train: {focal_gamma: 0}, seeds: 2}
      Focal gamma 2: {train: {focal_gamma: 2}, seeds: 2}
      No trainable table: {architecture: {trainable_table: false}, seeds: 2}
      No sentence vector: {architecture: {sentence: none}}
      No GloVe: {architecture: {glove: false}, seeds: 2}
      No FastText: {architecture: {fasttext: false}, seeds: 2}
    claims:
      - {says: The gate adds F1, figure: *f1, arm: Whole, over: No gate, paper: 4.8}
      - {says: Attention adds F1, figure: *f1, arm: Whole, over: No attention, paper: 2.9}
      - {says: Characters add F1, figure: *f1, arm: Whole, over: No characters, paper: 2.4}
      - {says: The cosine gate beats a linear one, figure: *f1, arm: Whole, over: Linear gate}
      - {says: The cosine gate beats an MLP, figure: *f1, arm: Whole, over: MLP gate}
      - {says: The gate raises rare labels' share of the gradient, figure: gradients/rare_share,
         arm: Whole, over: No gate}
    tables:
      - {title: "Test rows: each change less the whole network", against: Whole, columns: *jigsaw,
         plot: cogate-ablations}
      - title: "Validation rows: each change less the whole network"
        against: Whole
        columns: &validation
          Mean ROC-AUC: validation/mean_roc_auc
          Mean average precision: validation/mean_average_precision
          Two-class F1: validation/two_class_f1
      - title: Rare labels' share of the training rows, and of the embedding gradient
        arms: [Whole, No gate, Linear gate, MLP gate, No SMOTE, Cross-entropy, Focal gamma 2]
        columns: {Rows: gradients/rare_rows, Gradient: gradients/rare_share}

  toxicity-defaults:
    task: toxicity
    sources: [jigsaw, jigsaw-extra, written, kaggle-test, cad-dev, cad-test, hatecheck]
    seeds: 2
    settings:
      network: cogate_lstm
      augment: {bury: 0.3}
      smote: {ratio: 0.2}
      train: {epochs: 2, table_learning_rate: 0.001}
    arms:
      No sentence vector: {architecture: {sentence: none}}
      No sentence vector or SMOTE: {architecture: {sentence: none}, smote: {enabled: false}}
      Whole: {}
    tables:
      - {title: "Validation rows: each change less the whole network", against: Whole,
         columns: *validation}
      - {title: Jigsaw's test rows, columns: *jigsaw}
      - title: ROC-AUC on other test sets
        columns:
          Kaggle's test rows: kaggle-test/toxic.roc_auc
          CAD: cad-test/toxic.roc_auc
          HateCheck: hatecheck/toxic.roc_auc

  albert-crnn-paper:
    task: danmaku
    sources: [bilibili-people, iqiyi, tencent, unlabelled]
    one_model_for: [bilibili-people, iqiyi, tencent]
    settings:
      labels: [positive, negative]
      sources:
        bilibili-people: &two_classes {label_map: {neutral: null}}
        iqiyi: *two_classes
        tencent: *two_classes
      encoder: google-bert/bert-base-chinese
      window: 32
      smote: {enabled: false}
      train: {focal_gamma: 0, rare_label_weight: 0}
    arms:
      SVM: {network: word2vec_svm, seeds: 1}
      CNN: {network: word2vec_cnn, train: &small {epochs: 10, patience: 4}}
      BiGRU: {network: word2vec_bigru, train: *small}
      CRNN: {network: word2vec_crnn, train: *small}
      Plain encoder:
        network: plain_encoder
        train: {epochs: 3, learning_rate: 0.00005, encoder_learning_rate: 0.00005, weight_decay: 0}
        seeds: 1
      ALBERT-CRNN: {network: albert_crnn, preset: albert-crnn-paper, train: {epochs: 3}, seeds: 1}
    claims:
      - {says: "Bilibili: accuracy", figure: bilibili-people/two_class_accuracy, arm: ALBERT-CRNN,
         paper: 94.3}
      - &bilibili {says: "Bilibili: F1 over SVM", figure: bilibili-people/two_class_f1,
          arm: ALBERT-CRNN, over: SVM, paper: 8.5}
      - {<<: *bilibili, says: "Bilibili: F1 over CNN", over: CNN, paper: 5.5}
      - {<<: *bilibili, says: "Bilibili: F1 over BiGRU", over: BiGRU, paper: 5.6}
      - {<<: *bilibili, says: "Bilibili: F1 over CRNN", over: CRNN, paper: 4.9}
      - {<<: *bilibili, says: "Bilibili: F1 over the plain encoder", over: Plain encoder, paper: 0.6}
      - {says: "iQiyi: accuracy", figure: iqiyi/two_class_accuracy, arm: ALBERT-CRNN,
         paper: 93.5}
      - &iqiyi {says: "iQiyi: F1 over SVM", figure: iqiyi/two_class_f1,
          arm: ALBERT-CRNN, over: SVM, paper: 8.1}
      - {<<: *iqiyi, says: "iQiyi: F1 over CNN", over: CNN, paper: 5.0}
      - {<<: *iqiyi, says: "iQiyi: F1 over BiGRU", over: BiGRU, paper: 5.5}
      - {<<: *iqiyi, says: "iQiyi: F1 over CRNN", over: CRNN, paper: 3.8}
      - {<<: *iqiyi, says: "iQiyi: F1 over the plain encoder", over: Plain encoder, paper: 0.7}
      - {says: "Tencent: accuracy", figure: tencent/two_class_accuracy, arm: ALBERT-CRNN,
         paper: 94.8}
      - &tencent {says: "Tencent: F1 over SVM", figure: tencent/two_class_f1,
          arm: ALBERT-CRNN, over: SVM, paper: 8.1}
      - {<<: *tencent, says: "Tencent: F1 over CNN", over: CNN, paper: 5.9}
      - {<<: *tencent, says: "Tencent: F1 over BiGRU", over: BiGRU, paper: 5.7}
      - {<<: *tencent, says: "Tencent: F1 over CRNN", over: CRNN, paper: 5.0}
      - {<<: *tencent, says: "Tencent: F1 over the plain encoder", over: Plain encoder, paper: 1.9}
    tables:
      - title: Accuracy
        columns: &accuracy
          Bilibili: bilibili-people/two_class_accuracy
          iQiyi: iqiyi/two_class_accuracy
          Tencent: tencent/two_class_accuracy
      - title: F1
        plot: danmaku-models
        columns:
          Bilibili: bilibili-people/two_class_f1
          iQiyi: iqiyi/two_class_f1
          Tencent: tencent/two_class_f1
      - title: Precision of `positive`
        columns:
          Bilibili: bilibili-people/two_class_precision
          iQiyi: iqiyi/two_class_precision
          Tencent: tencent/two_class_precision
      - title: Recall of `positive`
        columns:
          Bilibili: bilibili-people/two_class_recall
          iQiyi: iqiyi/two_class_recall
          Tencent: tencent/two_class_recall
      - title: Accuracy across platforms
        arms: [CRNN, Plain encoder, ALBERT-CRNN]
        across: true
        columns: *accuracy
      - title: "Validation rows and cost, over the three platforms: each less ALBERT-CRNN"
        against: ALBERT-CRNN
        columns:
          ROC-AUC: validation/mean_roc_auc
          Accuracy: validation/two_class_accuracy
          Milliseconds: timing/milliseconds

  danmaku-defaults:
    task: danmaku
    sources: [bilibili-people, bilibili, iqiyi, tencent]
    seeds: 2
    settings:
      encoder: google-bert/bert-base-chinese
      window: 64
      split: {labelled_rows: 3000}
      smote: {ratio: 0.6}
      train: {epochs: 2, batch_size: 32, learning_rate: 0.0005, focal_gamma: 0}
    arms:
      ALBERT-CRNN: {network: albert_crnn}
      Plain encoder: {network: plain_encoder}
    tables:
      - title: "Validation rows, three classes: the plain encoder less ALBERT-CRNN"
        against: ALBERT-CRNN
        columns:
          Mean ROC-AUC: validation/mean_roc_auc
          Macro-F1: validation/macro_f1
          Two-class accuracy: validation/two_class_accuracy
