# The one definition of the stage graph. Prefect reads it too.
# Each stage depends on its own file in data/work/settings, which holds the settings that it uses,
# and on every folder of code that it imports.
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
        - ${code}/common
        - ${code}/danmaku/formats
        - ${code}/feedback
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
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
        - ${code}/common
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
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
        - ${code}/common
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
      outs:
        - data/work/${key}/cleaned

  split:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline split ${key}
      deps:
        - data/work/settings/${key}/split.json
        - data/work/${key}/cleaned
        - ${code}/common
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
      outs:
        - data/work/${key}/split
        - data/work/${key}/fitted.parquet

  await_teacher:
    foreach: ${waits_for}
    do:
      cmd: python -m tonegate.pipeline.features.await_teacher models/${item}/bundle.json data/work/awaited/${key}/bundle.json
      deps:
        - models/${item}
      outs:
        - data/work/awaited/${key}/bundle.json

  vectors:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline vectors ${key}
      deps:
        - data/work/settings/${key}/vectors.json
        - data/work/${key}/fitted.parquet
        - ${code}/common
        - ${code}/loading
        - ${code}/pipeline/features
        - ${code}/pipeline/networks
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
      outs:
        - data/work/${key}/vectors

  features:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline features ${key}
      deps:
        - data/work/settings/${key}/features.json
        - data/work/awaited/${key}
        - data/work/${key}/fitted.parquet
        - data/work/${key}/vectors
        - ${code}/common
        - ${code}/loading
        - ${code}/pipeline/features
        - ${code}/pipeline/networks
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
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
        - ${code}/common
        - ${code}/pipeline/features
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
      outs:
        - data/work/${key}/smote.parquet

  train:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline train ${key}
      deps:
        - data/work/settings/${key}/train.json
        - data/work/${key}/vectors
        - data/work/${key}/features
        - data/work/${key}/smote.parquet
        - ${code}/common
        - ${code}/loading
        - ${code}/pipeline/features
        - ${code}/pipeline/networks
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/pipeline/training
        - ${code}/runtime
        - ${code}/tables
      outs:
        - data/work/${key}/weights
        - data/work/${key}/history.json

  export:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline export ${key}
      deps:
        - data/work/settings/${key}/export.json
        - data/work/${key}/fitted.parquet
        - data/work/${key}/vectors
        - data/work/${key}/weights
        - ${code}/common
        - ${code}/pipeline/export
        - ${code}/pipeline/features
        - ${code}/pipeline/networks
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/pipeline/training
        - ${code}/runtime
        - ${code}/tables
      outs:
        - data/work/${key}/exported

  decide:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline decide ${key}
      deps:
        - data/work/settings/${key}/decide.json
        - data/work/${key}/fitted.parquet
        - data/work/${key}/split
        - data/work/${key}/history.json
        - data/work/${key}/exported
        - ${code}/common
        - ${code}/evaluation
        - ${code}/loading
        - ${code}/pipeline/evaluation
        - ${code}/pipeline/features
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
      outs:
        - models/${key}

  evaluate:
    foreach: ${tasks}
    do:
      cmd: python -m tonegate.pipeline evaluate ${key}
      deps:
        - data/work/settings/${key}/evaluate.json
        - data/work/${key}/split
        - data/work/${key}/history.json
        - models/${key}
        - ${code}/common
        - ${code}/evaluation
        - ${code}/pipeline/evaluation
        - ${code}/pipeline/prepare
        - ${code}/pipeline/settings
        - ${code}/runtime
        - ${code}/tables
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
        - data/work/${key}/split
        - models/${key}
        - reports/${key}/details.json
        - reports/${key}/metrics.json
        - reports/${key}/scores.parquet
