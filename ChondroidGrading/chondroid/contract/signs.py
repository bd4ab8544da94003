"""What a reader is asked about a lesion. Each answer is yes, no, or absent for not assessed."""

SIGN_LABELS = {
    "cortical_breach": "Cortical breach",
    "expansion": "Bone expansion",
    "periosteal_reaction": "Periosteal reaction",
    "soft_tissue_mass": "Soft-tissue mass",
    "oedema": "Oedema",
    "deep_scalloping": "Deep scalloping",
    "entrapped_fat": "Entrapped fat",
    "pain": "Pain from the lesion",
}
# A prompted draft often stops at the cortex, so with either of these it may not be the whole lesion.
BEYOND_THE_BONE = ("cortical_breach", "soft_tissue_mass")
# Any of these, if present, withholds both triage and grade.
EXCLUSION_LABELS = {
    "surface_lesion": "Surface lesion",
    "multiple_lesions": "Multiple lesions",
    "fracture": "Fracture",
    "earlier_treatment": "Earlier biopsy or treatment",
}
CHECKLIST_LABELS = {**SIGN_LABELS, **EXCLUSION_LABELS}
SIGN_MEANINGS = {
    "cortical_breach": "There is a gap through the whole thickness of the cortex.",
    "expansion": "The bone's outer contour bulges beside the lesion.",
    "periosteal_reaction": "There is new bone outside the cortex.",
    "soft_tissue_mass": "The tumour reaches outside the bone.",
    "oedema": "The marrow or the soft tissue around the lesion is oedematous.",
    "deep_scalloping": "Over two thirds of the cortex's thickness is eroded.",
    "entrapped_fat": "There are specks of marrow fat inside the lesion on T1. Here No is the worrying answer.",
    "pain": "The pain is attributed to the lesion itself, and has no other cause.",
    "surface_lesion": "The lesion arises on the bone's surface, and not in the canal.",
    "multiple_lesions": "The patient has more than one cartilage tumour.",
    "fracture": "There is a fracture through the lesion.",
    "earlier_treatment": "The lesion has been biopsied or treated.",
}
# What one click may mark as absent. The absence of entrapped fat is a worrying finding, and the last two
# cannot be read from a scan.
ABSENT_AT_A_GLANCE = tuple(
    key for key in CHECKLIST_LABELS if key not in ("entrapped_fat", "pain", "earlier_treatment")
)


def worrying_answer(key: str) -> bool:
    return key != "entrapped_fat"
