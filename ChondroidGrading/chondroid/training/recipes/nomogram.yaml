# Departures from the paper:
# - Boruta runs on LightGBM's forest mode with 60 shallow trees, since it is refitted up to 100 times in every fold.
# - The tree's held-out score enters the logistic model, and Youden's cut-off follows from that. Its score for its own
#   training patients would crowd out every sign.
# - The logistic model has a faint ridge penalty, or a sign that only cancers show would get an infinite coefficient.
#   More than two classes get proportional odds, and unordered ones no drawing or cut-off.
#
# In `train`'s study_files, its Figure 1 is flow, and its Table 1 is cohort and cohort_by_side. Its model is coefficients
# and nomogram. Radiomics, signs and both are three_models_1, cutoffs and delong, with roc, calibration and
# decision_curves. The lesion and its rims are importance_by_family, and the table of `compare`.
description: >-
  The thymic nomogram study: a decision tree's score from the lesion and its rims, the reader's signs chosen by
  AIC, and a logistic model of both.
protocol: peritumoral
families: [radiomics, clinical, signs]
steps:
  - icc: {at_least: 0.8}
  - f_test: {p_below: 0.05, keep: 200}
  - boruta: {iterations: 100}
  - clusters: {above: 0.8}
classifiers:
  - decision_tree: {depth: [2, 3, 4], min_leaf: [3, 5, 10]}
tuning: {folds: 5, score: auc}
combine: nomogram
evaluation: {scheme: holdout, test_share: 0.333}
compare:
  - title: Regions
    rows: regions
