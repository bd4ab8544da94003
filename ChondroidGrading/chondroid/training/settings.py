"""Every step and classifier that a recipe can name, with its settings and their defaults."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1, le=10_000, strict=True)]
Depth = Annotated[int, Field(ge=1, le=10, strict=True)]
Share = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    name: ClassVar[str]

    def in_words(self) -> str:
        given = ", ".join(f"{key} {value}" for key, value in self if value is not None and value is not False)
        return f"{self.name} ({given})" if given else self.name


class Scale(Settings):
    """Put it before any classifier that is not made of trees."""

    name = "scale"
    method: Literal["standard", "robust", "normal"] = "standard"


class Balance(Settings):
    """Discriminants and nearest neighbours take no weights."""

    name = "balance"
    method: Literal["smote", "oversample", "undersample", "weights", "none"] = "smote"
    neighbours: Count = 5


class Pca(Settings):
    """Grading must then compute every feature that enters it."""

    name = "pca"
    keep: Count = 10


class Selection(Settings):
    """Selection never drops clinical columns, signs or extra columns: the recipe asked for them by name."""

    per_family: bool = False


class Icc(Selection):
    """Keeps the features that readers agree on. With under five such training cases, it keeps all."""

    name = "icc"
    at_least: Share = 0.75


class Groups(Selection):
    """Keeps a seeded random share of the feature classes."""

    name = "groups"
    share: Share = 0.5
    draw: int = Field(default=0, ge=0)


class FTest(Selection):
    """ANOVA. With neither setting, it keeps the features with p below 0.05."""

    name = "f_test"
    keep: Count | None = None
    p_below: Share | None = None


class RankTest(FTest):
    """Kruskal-Wallis."""

    name = "rank_test"


class Lasso(Selection):
    """Follows the LASSO path on the class's rank, or on each unordered class in turn."""

    name = "lasso"
    keep: Count = 15


class Ridge(Selection):
    """Keeps the weightiest features of a ridge regression with the terms of `bent_logistic`."""

    name = "ridge"
    keep: Count = 60


class Mrmr(Selection):
    """Mutual information is estimated from correlation."""

    name = "mrmr"
    keep: Count = 15


class Relief(Selection):
    name = "relief"
    keep: Count = 20
    neighbours: Count = 5


class Clusters(Selection):
    """Keeps the most telling feature of each Spearman cluster."""

    name = "clusters"
    above: Share = 0.8


class Boruta(Selection):
    name = "boruta"
    iterations: Count = 100


class Rfe(Selection):
    """Recursive elimination by extra trees."""

    name = "rfe"
    folds: int = Field(default=5, ge=2, le=20)
    trees: Count = 30


class Grown(Settings):
    """A fit with many trees holds every fit with fewer."""

    trees: Count = 200


class RandomForest(Grown):
    name = "random_forest"
    depth: Count | None = None
    min_leaf: Count = 1
    criterion: Literal["gini", "entropy"] = "gini"
    row_share: Share | None = 1.0  # of each bootstrap sample; None grows every tree on all rows


class ExtraTrees(RandomForest):
    name = "extra_trees"
    row_share: Share | None = None


class Boosted(Grown):
    depth: Depth = 3
    rate: Share = 0.1


class GradientBoosting(Boosted):
    name = "gradient_boosting"


class XgBoost(Boosted):
    name = "xgboost"


class LightGbm(Boosted):
    name = "lightgbm"


class CatBoost(Boosted):
    name = "catboost"


class AdaBoost(Settings):
    name = "adaboost"
    trees: Count = 50
    depth: Depth = 1


class DecisionTree(Settings):
    name = "decision_tree"
    depth: Count = 3
    min_leaf: Count = 5


class Logistic(Settings):
    """Proportional odds, where the classes are ordered."""

    name = "logistic"
    c: Positive = 1.0
    l1_share: float = Field(default=0.0, ge=0, le=1)


class BentLogistic(Settings):
    """Each feature's line may bend at its median."""

    name = "bent_logistic"
    c: Positive = 15.0
    ordered: bool = True  # false gives each class its own weights, even where the classes have an order


class Lda(Settings):
    name = "lda"


class Fda(Settings):
    """A shrunk discriminant, on hinges at each feature's median."""

    name = "fda"


class GaussianBayes(Settings):
    name = "naive_bayes"


class Knn(Settings):
    """It puts patients' feature values into the model file."""

    name = "knn"
    neighbours: Count = 7


class LinearSvm(Settings):
    name = "linear_svm"
    c: Positive = 1.0


class RadialSvm(Settings):
    """It puts patients' feature values into the model file."""

    name = "radial_svm"
    c: Positive = 1.0


class NeuralNetwork(Settings):
    name = "neural_network"
    units: Count = 8
    decay: Positive = 1.0


def _by_name(*kinds: type[Settings]) -> dict[str, type[Settings]]:
    return {kind.name: kind for kind in kinds}


STEPS = _by_name(
    Scale, Balance, Pca, Icc, Groups, FTest, RankTest, Lasso, Ridge, Mrmr, Relief, Clusters, Boruta, Rfe
)
CLASSIFIERS = {
    **_by_name(
        RandomForest, ExtraTrees, DecisionTree, GradientBoosting, XgBoost, LightGbm, CatBoost, AdaBoost
    ),
    **_by_name(Logistic, BentLogistic, Lda, Fda, GaussianBayes, Knn, LinearSvm, RadialSvm, NeuralNetwork),
}
