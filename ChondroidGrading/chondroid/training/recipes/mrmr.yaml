# Departures from the paper:
# - It tunes each classifier with R's caret in 5 x 10 folds. Its grids were not available, and the forest matches
#   its result untuned.
# - Our flexible discriminant has hinges at each feature's median, since scikit-learn has no adaptive splines.
#
# In `compare`'s study_files, its Table 1 is cohort, its Figure 2 is comparison_1_grid and comparison_1_auc, its
# Figure 3 is comparison_1_stability (for the AUC alone), and its Figure 4 is comparison_2.
description: >-
  The glioma IDH study: minimum redundancy, maximum relevance to 15 features, and a random forest, the best of its
  eight classifiers.
protocol: standard
families: [radiomics]
steps:
  - scale
  - mrmr: {keep: 15}
classifiers:
  - random_forest: {trees: 300}
evaluation: {scheme: repeated_holdout, repeats: 20, test_share: 0.333}
compare:
  - title: Features by classifiers
    rows:
      5 features: {steps: [scale, mrmr: {keep: 5}]}
      10 features: {steps: [scale, mrmr: {keep: 10}]}
      15 features: {steps: [scale, mrmr: {keep: 15}]}
      20 features: {steps: [scale, mrmr: {keep: 20}]}
      25 features: {steps: [scale, mrmr: {keep: 25}]}
      30 features: {steps: [scale, mrmr: {keep: 30}]}
      35 features: {steps: [scale, mrmr: {keep: 35}]}
      40 features: {steps: [scale, mrmr: {keep: 40}]}
    columns:
      Random forest: {}
      AdaBoost: {classifiers: [adaboost: {trees: 100}]}
      Naive Bayes: {classifiers: [naive_bayes]}
      Flexible discriminant: {classifiers: [fda]}
      Nearest neighbours: {classifiers: [knn: {neighbours: [5, 7, 9]}]}
      Radial SVM: {classifiers: [radial_svm: {c: [0.25, 0.5, 1.0]}]}
      Linear SVM: {classifiers: [linear_svm]}
      Neural network: {classifiers: [neural_network: {units: 5, decay: [0.3, 3.0]}]}
  - title: Feature families
    rows: groups
