# The one definition of the stage graph. Prefect reads it too.
# Each stage depends on its own file in data/work/settings, which holds the settings that it uses,
# and on the code that can change its output.
stages:
  settings:
    cmd:
      - python -m tonegate.operations.code_link "${code}"
      - python -m tonegate.stages settings
    always_changed: true
    params: [tasks]
    outs:
      - data/work/settings:
          cache: false
          persist: true

  ingest:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages ingest ${key}
      deps:
        - data/work/settings/${key}/ingest.json
        - ${code}/prepare/ingest.py
        - ${code}/prepare/rows.py
        - ${code}/sources/archives.py
        - ${code}/sources/columns.py
        - ${code}/sources/danmaku/bilibili.py
        - ${code}/sources/danmaku/comments.py
        - ${code}/sources/danmaku/iqiyi.py
        - ${code}/sources/danmaku/markup.py
        - ${code}/sources/danmaku/saved.py
        - ${code}/sources/danmaku/store.py
        - ${code}/sources/danmaku/tencent.py
        - ${code}/sources/danmaku/wire.py
        - ${code}/sources/delimited.py
        - ${code}/sources/formats
        - ${code}/sources/grid.py
        - ${code}/sources/json_records.py
        - ${code}/sources/label_values.py
        - ${code}/sources/labelled.py
        - ${code}/sources/locate.py
        - ${code}/sources/tables.py
      outs:
        - data/work/${key}/ingested

  validate:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages validate ${key}
      deps:
        - data/work/settings/${key}/validate.json
        - data/work/${key}/ingested
        - ${code}/prepare/data_docs.py
        - ${code}/prepare/rows.py
        - ${code}/prepare/validate.py
      outs:
        - data/work/${key}/validated.json
        - reports/data_docs/${key}

  clean:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages clean ${key}
      deps:
        - data/work/settings/${key}/clean.json
        - data/work/${key}/ingested
        - data/work/${key}/validated.json
        - ${code}/prepare/chinese.py
        - ${code}/prepare/clean.py
        - ${code}/prepare/keys.py
        - ${code}/prepare/rows.py
        - ${code}/prepare/rules.py
        - ${code}/runtime/normalise.py
      outs:
        - data/work/${key}/cleaned

  split:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages split ${key}
      deps:
        - data/work/settings/${key}/split.json
        - data/work/${key}/cleaned
        - ${code}/prepare/rows.py
        - ${code}/prepare/split.py
      outs:
        - data/work/${key}/split/rows.parquet
        - data/work/${key}/split/ledger.json

  await_teacher:
    foreach: ${waits_for}
    do:
      cmd: python -m tonegate.stages await_teacher ${key}
      deps:
        - models/${item}
        - ${code}/features/await_teacher.py
      outs:
        - data/work/${key}/split/teacher.json

  vectors:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages vectors ${key}
      deps:
        - data/work/settings/${key}/vectors.json
        - data/work/${key}/split/rows.parquet
        - ${code}/features/bundle_weights.py
        - ${code}/features/encoder.py
        - ${code}/features/vectors.py
        - ${code}/features/word_vectors.py
        - ${code}/prepare/chinese.py
        - ${code}/prepare/rules.py
        - ${code}/runtime/bundle.py
        - ${code}/runtime/normalise.py
        - ${code}/runtime/windows.py
      outs:
        - data/work/${key}/vectors

  features:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages features ${key}
      deps:
        - data/work/settings/${key}/features.json
        # The whole folder, so that a student waits for await_teacher.
        - data/work/${key}/split
        - data/work/${key}/vectors
        - ${code}/features/augment.py
        - ${code}/features/bundle_scorer.py
        - ${code}/features/cache.py
        - ${code}/features/encoder.py
        - ${code}/features/frozen.py
        - ${code}/features/stage.py
        - ${code}/features/teachers.py
        - ${code}/networks/encoder.py
        - ${code}/networks/layers.py
        - ${code}/runtime/normalise.py
        - ${code}/runtime/windows.py
      outs:
        - data/work/${key}/features

  smote:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages smote ${key}
      deps:
        - data/work/settings/${key}/smote.json
        - data/work/${key}/features
        - data/work/${key}/vectors
        - ${code}/features/smote.py
        - ${code}/features/snapshot.py
      outs:
        - data/work/${key}/smote.parquet

  train:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages train ${key}
      deps:
        - data/work/settings/${key}/train.json
        - data/work/${key}/split/ledger.json
        - data/work/${key}/vectors
        - data/work/${key}/features
        - data/work/${key}/smote.parquet
        - ${code}/evaluation/metrics.py
        - ${code}/evaluation/thresholds.py
        - ${code}/features/bundle_weights.py
        - ${code}/features/encoder.py
        - ${code}/features/snapshot.py
        - ${code}/networks/${item.network}.py
        - ${code}/networks/blueprint.py
        - ${code}/networks/crnn.py
        - ${code}/networks/encoder.py
        - ${code}/networks/layers.py
        - ${code}/networks/tfidf.py
        - ${code}/networks/word2vec.py
        - ${code}/runtime/bundle.py
        - ${code}/runtime/classifier.py
        - ${code}/runtime/windows.py
        - ${code}/training
      outs:
        - models/${key}
        - data/work/${key}/history.json

  evaluate:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages evaluate ${key}
      deps:
        - data/work/settings/${key}/evaluate.json
        - data/work/${key}/split/rows.parquet
        - data/work/${key}/split/ledger.json
        - data/work/${key}/history.json
        - models/${key}
        - ${code}/evaluation
        - ${code}/prepare/rows.py
        - ${code}/runtime/bundle.py
        - ${code}/runtime/classifier.py
        - ${code}/runtime/normalise.py
        - ${code}/runtime/windows.py
      outs:
        - reports/${key}/details.json
        - reports/${key}/report.html
        - reports/${key}/scores.parquet
      metrics:
        - reports/${key}/metrics.json
      plots:
        - reports/${key}/plots/roc.csv:
            title: "${key}: ROC, all labels pooled"
            x: false_positive_rate
            y: true_positive_rate
        - reports/${key}/plots/precision_recall.csv:
            title: "${key}: precision and recall, all labels pooled"
            x: recall
            y: precision
        - reports/${key}/plots/calibration.csv:
            title: "${key}: calibration, all labels pooled"
            x: score
            y: observed
        - reports/${key}/plots/training.csv:
            title: "${key}: validation loss"
            x: epoch
            y: validation_loss

  register:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.stages register ${key}
      always_changed: true
      deps:
        - data/work/${key}/split/rows.parquet
        - models/${key}
        - reports/${key}/details.json
        - reports/${key}/metrics.json
        - reports/${key}/scores.parquet
