# Departures from the paper:
# - It has 518 training samples from 117 patients, apparently one for each scan. Here a lesion is one row, with
#   columns for each sequence, so that a patient gets one grade and counts once.
# - It picks CatBoost by its test results, which overrates the winner. `train` averages all five, and `compare` picks
#   among the training patients.
# - It gives no grids. The boosters cut at 32 bins, since a few hundred rows cannot place finer cuts.
# - It does not say how it decided a grade. Accuracy and kappa follow our cut-offs.
#
# `chondroid paper` gathers the counterparts of its tables and figures. Of Supplementary Figure 2's confusion
# matrices, only those of Figure 2 are drawn. Supplementary Table 2 is the columns that `extract` writes.
description: >-
  Le Dinh et al., chondroid tumours: SMOTE, LASSO to 15 radiomic and 15 deep features of the lesion, the clinical
  features, and five tree models that vote.
protocol: paper
families: [radiomics, deep_roi, clinical]
steps:
  - scale
  - balance: {method: smote}
  - lasso: {keep: 15, per_family: true}
classifiers:
  - random_forest: {trees: [50, 100], depth: [4, 8]}
  - gradient_boosting: {trees: [25, 50, 100], depth: [2, 4]}
  - xgboost: {trees: [25, 50, 100], depth: [2, 4]}
  - lightgbm: {trees: [25, 50, 100], depth: [2, 4]}
  - catboost: {trees: [50, 100, 200], depth: [2, 4]}
tuning: {folds: 5, score: auc}
evaluation: {scheme: holdout, test_share: 0.2}
compare:
  - title: Feature sets by classifiers
    rows:
      Radiomics: {families: [radiomics]}
      Deep: {families: [deep_volume]}
      Radiomics + deep: {families: [radiomics, deep_volume]}
      Radiomics + deep + clinical: {families: [radiomics, deep_volume, clinical]}
      Radiomics + deep ROI + clinical: {families: [radiomics, deep_roi, clinical]}
    columns: classifiers
  - title: Balancing the classes
    rows:
      SMOTE: {}
      Oversampling: {steps: [scale, balance: {method: oversample}, lasso: {keep: 15, per_family: true}]}
      Class weights: {steps: [scale, balance: {method: weights}, lasso: {keep: 15, per_family: true}]}
    columns: classifiers
