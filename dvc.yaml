# The one definition of the stage graph. Prefect reads it too.
# Each stage depends on its own file in data/work/settings, which holds the settings that it uses,
# and on the code that can change its output.
stages:
  settings:
    cmd:
      - python -m tonegate.pipeline.operations.code_link "${code}"
      - python -m tonegate.pipeline settings
    always_changed: true
    params: [tasks]
    outs:
      - data/work/settings:
          cache: false
          persist: true

  ingest:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline ingest ${key}
      deps:
        - data/work/settings/${key}/ingest.json
        - ${code}/pipeline/prepare
        - ${code}/tables
      outs:
        - data/work/${key}/ingested

  validate:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline validate ${key}
      deps:
        - data/work/settings/${key}/validate.json
        - data/work/${key}/ingested
        - ${code}/pipeline/prepare
      outs:
        - data/work/${key}/validated.json
        - reports/data_docs/${key}

  clean:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline clean ${key}
      deps:
        - data/work/settings/${key}/clean.json
        - data/work/${key}/ingested
        - data/work/${key}/validated.json
        - ${code}/pipeline/prepare
        - ${code}/runtime
      outs:
        - data/work/${key}/cleaned

  split:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline split ${key}
      deps:
        - data/work/settings/${key}/split.json
        - data/work/${key}/cleaned
        - ${code}/pipeline/prepare
      outs:
        - data/work/${key}/split/rows.parquet
        - data/work/${key}/split/ledger.json

  await_teacher:
    foreach: ${waits_for}
    do:
      cmd: python -m tonegate.pipeline await_teacher ${key}
      deps:
        - models/${item}
        - ${code}/pipeline/features
      outs:
        - data/work/${key}/split/teacher.json

  vectors:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline vectors ${key}
      deps:
        - data/work/settings/${key}/vectors.json
        - data/work/${key}/split/rows.parquet
        - ${code}/pipeline/features
        - ${code}/pipeline/prepare
        - ${code}/runtime
      outs:
        - data/work/${key}/vectors

  features:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline features ${key}
      deps:
        - data/work/settings/${key}/features.json
        # The whole folder, so that a student waits for await_teacher.
        - data/work/${key}/split
        - data/work/${key}/vectors
        - ${code}/pipeline/features
        - ${code}/pipeline/networks
        - ${code}/runtime
      outs:
        - data/work/${key}/features

  smote:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline smote ${key}
      deps:
        - data/work/settings/${key}/smote.json
        - data/work/${key}/features
        - data/work/${key}/vectors
        - ${code}/pipeline/features
      outs:
        - data/work/${key}/smote.parquet

  train:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline train ${key}
      deps:
        - data/work/settings/${key}/train.json
        - data/work/${key}/split/ledger.json
        - data/work/${key}/vectors
        - data/work/${key}/features
        - data/work/${key}/smote.parquet
        - ${code}/evaluation
        - ${code}/pipeline/features
        - ${code}/pipeline/networks
        - ${code}/runtime
        - ${code}/pipeline/training
      outs:
        - models/${key}
        - data/work/${key}/history.json

  evaluate:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline evaluate ${key}
      deps:
        - data/work/settings/${key}/evaluate.json
        - data/work/${key}/split/rows.parquet
        - data/work/${key}/split/ledger.json
        - data/work/${key}/history.json
        - models/${key}
        - ${code}/evaluation
        - ${code}/pipeline/prepare
        - ${code}/runtime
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
      cmd: python -m tonegate.pipeline register ${key}
      always_changed: true
      deps:
        - data/work/${key}/split/rows.parquet
        - models/${key}
        - reports/${key}/details.json
        - reports/${key}/metrics.json
        - reports/${key}/scores.parquet
