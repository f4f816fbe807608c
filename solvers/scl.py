"""SCL, the image baseline of the Learn-VRF paper's Table 2."""

from dataclasses import dataclass

from harness import Description, Examples, Problems, Runtime, Scores, Solver
from harness.core.parameters import NonNegativeFloat, PositiveFloat
from solvers._limits import MAX_BATCH_PIXEL_COUNT, BatchSize, EpochCount, ImageSize, check_product
from solvers._torch.config import TrainingConfig


@dataclass
class Scl(TrainingConfig, Solver):
    """The Scattering Compositional Learner (Wu et al. 2020), which reads pixels.

    Attributes:
        epochs: The number of passes over the training split.
        batch_size: The number of puzzles per step.
        learning_rate: The peak learning rate of AdamW.
        weight_decay: The decoupled weight decay.
        anneal: Whether the learning rate warms up and then decays to 0, or is constant.
        size: The side of an input image, in pixels.
    """

    reads = "pixels"

    epochs: EpochCount = 12
    batch_size: BatchSize = 32
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.01
    anneal: bool = True
    size: ImageSize = 20

    def __post_init__(self) -> None:
        check_product(self, ("batch_size", "size", "size"), MAX_BATCH_PIXEL_COUNT)

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        from solvers._torch.scl import train_network

        self.weights = train_network(self.size, self, train, val, runtime)

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        from solvers._torch.scl import compute_logits

        return compute_logits(self.size, self.weights, problems, runtime.device)

    def describe(self) -> Description:
        from solvers._torch.scl import count_parameters

        return Description(count_parameters(self.size), self.epochs, "selective")
