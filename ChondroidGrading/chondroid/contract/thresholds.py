"""Every clinical threshold, beside its source."""

# BACTIP: Patel 2019, doi:10.1016/j.crad.2019.01.025. A value exactly on a cut-off takes the higher category.
BACTIP_LENGTH_MM = 40.0
BACTIP_ARC_DEG = 36.0  # a tenth of the circumference
BACTIP_SITES = ("proximal_humerus", "distal_femur", "proximal_tibia")
BACTIP_BENIGN = ("IA", "IB")
# What each category turned out to be: Birmingham's validation (387 patients), and the US one (292) cited below.
BACTIP_OUTCOMES = {
    **dict.fromkeys(BACTIP_BENIGN, "all were benign in both the Birmingham and the US series"),
    "IC": "a third were atypical cartilaginous tumours in a US series",
    "IIA": "96% were benign in the Birmingham series",
    "IIB": "83% were benign in the Birmingham series, and half in a US series",
    "IIC": "57% were malignant in the Birmingham series",
    "III": "97% were malignant in the Birmingham series",
}
# It was validated in adults (doi:10.1007/s00256-025-04900-x). The age itself is our reading.
BACTIP_ADULT_YEARS = 18.0
# A summary of the protocol names the first two. We could not open its full list: the others are our reading.
PUBLISHED_AGGRESSIVE_SIGNS = ("cortical_breach", "soft_tissue_mass")
AGGRESSIVE_SIGNS = (*PUBLISHED_AGGRESSIVE_SIGNS, "periosteal_reaction", "expansion")

# Murphey 1998, PMID 9747616: those of its signs of chondrosarcoma that the checklist asks about.
# It left out the hands and feet.
MURPHEY_SIGNS = ("pain", "deep_scalloping", "cortical_breach", "soft_tissue_mass", "periosteal_reaction")
DEEP_SCALLOPING_SHARE = 2 / 3  # of the thickness of the cortex; only what is deeper counts

# Geirnaerdt 1997, PMID 9308471: a size above this favours grade 1 chondrosarcoma over enchondroma.
LARGE_MM = 50.0

# Sampath Kumar 2016, Bone Joint J 98-B:1542: growth totalled over three planes above this marks activity.
ACTIVE_GROWTH_MM = 6.0
# The same study, of long bones: MRI one year after diagnosis, and at three years if it has not grown.
SURVEILLANCE_MONTHS = (12, 36)
# Ours. Growth above this is more than scanning again gives (2.8 mm for 95% of phantoms), and bars discharge.
CREEPING_GROWTH_MM = 3.0
# Ours. An arc that widens by this much counts as progression, and so does one that changes BACTIP's letter.
WIDER_ARC_DEG = 10.0
# Ours. Typed diameters that are under this across the bone are more likely centimetres than millimetres.
NARROWEST_TYPED_MM = 5.0
NARROWEST_TYPED_IN_HAND_MM = 3.0  # a phalanx's whole canal may be under 5 mm wide

# Le Dinh 2025, doi:10.1038/s41598-025-07128-w, left out smaller lesions.
SMALLEST_GRADED_MM = 10.0
