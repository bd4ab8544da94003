# Departures from the paper:
# - WORC tries 1,000 workflows, ranked by weighted F1 on five 80/20 splits. We try 100, for the cost, and rank them by
#   AUC in five folds. The AUC is steadier in small folds, and folds give each patient a probability to calibrate on.
# - WORC also tries QDA, five imputers and nine resamplers. We leave them out for the cost, and because a constant
#   for a missing scan would reveal its absence. Some classifiers see only the best 10 to 100 features.
#
# Its performance over 100 splits is `train`'s metrics and by_split. Its results by sequence come from `compare`, and its
# Dice between readers from `reliability`.
description: >-
  Timbergen et al., desmoid tumours, after WORC: a random search over whole workflows, and the average of the best.
protocol: standard
families: [radiomics, clinical]
steps:
  - scale: {method: [robust, normal]}
  - groups: {chance: 0.3, share: 0.6, draw: [0, 1, 2, 3, 4, 5, 6, 7]}
  - rank_test: {chance: 0.275, p_below: [0.001, 0.01, 0.05]}
  - relief: {chance: 0.15, keep: [25, 50, 100]}
  - lasso: {chance: 0.5, keep: [10, 15, 25, 40]}
  - f_test: {keep: 1000}
  - pca: {chance: 0.15, keep: [5, 10, 25]}
  - balance: {chance: 0.2, method: [smote, oversample, undersample, weights]}
classifiers:
  - logistic: {c: [0.1, 0.2, 0.5, 1.0], l1_share: [0.25, 0.5, 0.9]}
  - logistic: {c: [0.003, 0.01, 0.1]}
  - linear_svm: {c: [0.003, 0.03, 0.3]}
  - radial_svm: {c: [0.5, 2.0, 8.0]}
  - lda: {steps: [f_test: {keep: [30, 100]}]}
  - naive_bayes: {steps: [f_test: {keep: [10, 30]}]}
  - random_forest: {trees: [50, 100], depth: [4, 8], steps: [f_test: {keep: 100}]}
  - adaboost: {trees: [25, 50], steps: [f_test: {keep: 30}]}
  - xgboost: {trees: [50, 100], depth: [2, 4], steps: [f_test: {keep: 50}]}
tuning: {folds: 5, score: auc, draws: 100, best: 10}
evaluation: {scheme: repeated_holdout, repeats: 100, test_share: 0.2}
compare:
  - title: Sequences
    rows: sequences
