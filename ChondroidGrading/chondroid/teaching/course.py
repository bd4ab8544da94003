"""The course: four typical cases, then five traps. Every figure in a lesson is published, and has its source."""

from dataclasses import dataclass, replace

from chondroid.contract.names import ENCHONDROMA, GRADE_1, GRADE_2_3
from chondroid.teaching.lesions import LESSON_SERIES
from chondroid.teaching.phantoms.lesion import PhantomLesion

OPENING_MINUTES, CLOSING_MINUTES = 3, 4
_TYPICAL, _TRAP = "Typical cases", "Traps"


@dataclass(frozen=True)
class CourseCase:
    part: str
    title: str  # shown only with the answer
    minutes: int
    lesion: PhantomLesion
    story: str  # told with the history
    lesson: str
    series: tuple[str, ...] = LESSON_SERIES
    earlier: tuple[PhantomLesion, ...] = ()  # the oldest first
    model_speaks_first: bool = False


# fmt: off
_SMALL = PhantomLesion(
    seed=4101, grade=ENCHONDROMA, site="distal_femur", side="right", age=38, sex="F", exam_date="2024-03-12",
    length_mm=22, width_mm=16, joint_distance_mm=58, direction_deg=0, scalloping_arc_deg=0,
    scalloping_depth=0.5, breach=False, mass_mm=0, expansion_mm=0, periosteal_reaction=False, oedema=False,
    entrapped_fat=True, pain=False, lobule_mm=6, calcified_share=0.65, cellular_share=0, adc=2100,
)
_LONG = replace(
    _SMALL, seed=4102, site="proximal_humerus", side="left", age=52, length_mm=56, width_mm=20,
    joint_distance_mm=52, lobule_mm=6.5,
)
_ATYPICAL = replace(
    _SMALL, seed=4103, grade=GRADE_1, side="left", age=47, sex="M", length_mm=68, width_mm=28,
    joint_distance_mm=92, scalloping_arc_deg=120, scalloping_depth=0.84, pain=True, lobule_mm=8,
    calcified_share=0.4, cellular_share=0.06,
)
_HIGH = replace(
    _ATYPICAL, seed=4104, grade=GRADE_2_3, side="right", age=66, length_mm=96, width_mm=34,
    scalloping_arc_deg=190, breach=True, mass_mm=15, expansion_mm=4.5, periosteal_reaction=True, oedema=True,
    entrapped_fat=False, lobule_mm=10, calcified_share=0.15, cellular_share=0.35,
)
_ECCENTRIC = replace(
    _SMALL, seed=4105, side="left", age=33, length_mm=21, width_mm=15, joint_distance_mm=86,
    direction_deg=180, scalloping_arc_deg=65, scalloping_depth=0.84,
)
_QUIET = replace(
    _SMALL, seed=4106, grade=GRADE_1, age=45, sex="M", length_mm=47, width_mm=23, joint_distance_mm=88,
    scalloping_arc_deg=20, scalloping_depth=0.6, lobule_mm=7, calcified_share=0.5, cellular_share=0.03,
)
_GROWING = replace(
    _SMALL, seed=4107, grade=GRADE_1, site="proximal_tibia", age=43, length_mm=54, width_mm=19,
    joint_distance_mm=54, lobule_mm=7, calcified_share=0.45,
)
_PELVIC = replace(_QUIET, seed=4108, site="pelvis", side="left", age=54, length_mm=44, joint_distance_mm=40)
# It has an enchondroma's size and matrix, which are what a model of texture sees, and a tumour's way with bone.
DECEIVING = replace(
    _SMALL, seed=4109, grade=GRADE_1, side="left", age=36, length_mm=20, width_mm=13, joint_distance_mm=86,
    scalloping_arc_deg=52, scalloping_depth=0.84, periosteal_reaction=True, oedema=True, pain=True,
    lobule_mm=5.5, calcified_share=0.75,
)
# fmt: on

COURSE = (
    CourseCase(
        _TYPICAL,
        "The incidental enchondroma",
        4,
        _SMALL,
        "It was found on an MRI for a twisted knee.",
        "A cartilage tumour shows on 1.5 to 3% of knee MRIs, and about 97% of those are enchondromas. Measure "
        "on T1: against specimens it was out by 1.3 mm, while STIR read 6.4 mm too long.",
    ),
    CourseCase(
        _TYPICAL,
        "The long enchondroma",
        4,
        _LONG,
        "It was found on an MRI for a torn rotator cuff.",
        "Length alone is a weak sign: in Ghent, scalloping told the tumours apart better than length did. Pain "
        "near the shoulder or the knee has another cause in 65 to 82% of these patients, so look for one.",
    ),
    CourseCase(
        _TYPICAL,
        "The atypical cartilaginous tumour",
        4,
        _ATYPICAL,
        "The thigh has ached for a year.",
        "Scalloping is measured in two ways. Its arc, round the bone, gives BACTIP's letter. Its depth, through "
        "the cortex, is Murphey's sign when it passes two thirds. Report both.",
    ),
    CourseCase(
        _TYPICAL,
        "The high-grade chondrosarcoma",
        4,
        _HIGH,
        "The pain wakes him, and the thigh has swollen.",
        "Ask two questions of every lesion: is it benign, and is it of high grade? The second decides the "
        "operation. One aggressive sign makes it BACTIP III, whatever its length.",
    ),
    CourseCase(
        _TRAP,
        "The small eccentric enchondroma that scallops",
        4,
        _ECCENTRIC,
        "It was found on an MRI after a fall.",
        "A small enchondroma that arises against the cortex can scallop it and still be benign. So do not call "
        "a lesion malignant for its scalloping alone. Do not discharge it either: a third of BACTIP IC lesions "
        "were atypical cartilaginous tumours in a US series.",
    ),
    CourseCase(
        _TRAP,
        "The quiet grade 1",
        4,
        _QUIET,
        "It was found on an MRI for a torn meniscus.",
        "Some grade 1 tumours look just like enchondromas. Even specialists agree poorly on the grade: kappa was "
        "0.35 among radiologists and 0.44 among pathologists (SLICED). What protects this patient is the next "
        "scan. Of 128 lesions that were watched, 17 progressed and none turned high grade (Deckers 2021).",
    ),
    CourseCase(
        _TRAP,
        "Slow growth over three visits",
        6,
        _GROWING,
        "This is the third MRI. The last report said: no significant change since the scan before.",
        "From one visit to the next it grew by less than the 6 mm threshold, but since the first it has grown by "
        "more. Compare with the oldest scan as well as the last, on the same sequence.",
        series=("t1", "t2fs"),
        earlier=(
            replace(_GROWING, length_mm=45, age=40, exam_date="2021-03-09"),
            replace(_GROWING, length_mm=49.5, age=41, exam_date="2022-03-15"),
        ),
    ),
    CourseCase(
        _TRAP,
        "The same histology in the pelvis",
        4,
        _PELVIC,
        "It was found on a CT for a kidney stone.",
        "This is the quiet tumour of case 6, in the ilium. WHO 2020 calls it an atypical cartilaginous tumour in "
        "a long bone, and chondrosarcoma grade 1 in the pelvis. The rules for watching come from long bones, so "
        "a quiet look is no reassurance here.",
    ),
    CourseCase(
        _TRAP,
        "Whether to trust a model",
        4,
        DECEIVING,
        "The thigh has ached for three months.",
        "This model reads the texture inside the outline. It is told nothing of the cortex, the periosteum, the "
        "marrow or the pain, so it can be sure and wrong. Read the images first, and never let a model's grade "
        "overrule an aggressive sign.",
        model_speaks_first=True,
    ),
)
