"""The real bones of ../shared that erosions are inserted into. No stretch of bone is on both sides of the split."""

from typing import NamedTuple

import SimpleITK as sitk

from support.erosions import Host
from support.shared_data import DATA


class Bone(NamedTuple):
    path: str
    sequence: str
    seed_xyz: tuple[int, int, int]  # a voxel of the canal
    shafts: tuple[int, ...]  # the slices at which lesions are inserted
    metaphyses: tuple[int, ...] = ()

    @property
    def name(self):
        return f"{self.path[self.path.index('STS_') :][:7]} {self.sequence}"

    def host(self, at):
        path = DATA / self.path
        files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else str(path)
        return Host(sitk.ReadImage(files), self.sequence, self.seed_xyz, at)


# The T1 of STS_001, 017, 028 and 039 are also hosts of `inserted_lesions`, here without those lesions.
DEVELOPMENT = (
    Bone("bone_hosts/ct_femur_shaft_STS_038.nii.gz", "ct", (151, 116, 29), (16, 42)),
    Bone("bone_hosts/ct_proximal_tibia_STS_028.nii.gz", "ct", (104, 59, 18), (14, 22), (34, 39)),
    Bone("sts/STS_023/CT.nii.gz", "ct", (45, 76, 29), (20, 38)),
    Bone("sts_dicom/STS_001/T1/image", "t1", (314, 185, 14), (11, 20)),
    Bone("sts/STS_009/T1.nii.gz", "t1", (75, 139, 37), (37,)),
    Bone("sts/STS_016/T1.nii.gz", "t1", (114, 39, 38), (26, 46)),
    Bone("sts/STS_017/T1.nii.gz", "t1", (116, 29, 28), (42,), (24,)),
    Bone("sts/STS_021/T1.nii.gz", "t1", (35, 117, 41), (36,)),
    Bone("sts/STS_028/T1.nii.gz", "t1", (79, 26, 29), (), (29,)),
    Bone("bone_hosts/ct_proximal_femur_STS_012.nii.gz", "ct", (35, 66, 14), (12, 20), (33,)),
    Bone("bone_hosts/ct_proximal_humerus_STS_008.nii.gz", "ct", (59, 54, 14), (10, 14), (26,)),
    Bone("bone_hosts/ct_distal_femur_STS_047.nii.gz", "ct", (73, 33, 54), (47,), (33, 40)),
    Bone("sts/STS_013/T1.nii.gz", "t1", (90, 76, 53), (53,)),
    Bone("sts/STS_014/T1.nii.gz", "t1", (64, 126, 32), (32,)),
    Bone("sts/STS_029/T1.nii.gz", "t1", (128, 118, 31), (28,)),
    Bone("sts/STS_031/T1.nii.gz", "t1", (87, 35, 31), (24,)),
    Bone("sts/STS_034/T1.nii.gz", "t1", (102, 49, 27), (24,)),
    Bone("sts/STS_039/T1.nii.gz", "t1", (109, 40, 35), (30, 48), (15,)),
    Bone("sts/STS_046/T1.nii.gz", "t1", (62, 114, 42), (42,)),
    Bone("sts/STS_048/T1.nii.gz", "t1", (121, 87, 30), (28,)),
)
# The shared scans hold few other whole bones, so only the first of these groups is of other patients.
HELD_OUT = {
    "other patients": (
        Bone("sts/STS_026/CT.nii.gz", "ct", (121, 70, 7), (7,)),
        Bone("sts/STS_033/T1.nii.gz", "t1", (150, 83, 37), (40,)),
        Bone("sts/STS_036/T1.nii.gz", "t1", (130, 68, 3), (8,), (18,)),
    ),
    "other scans": (
        Bone("sts/STS_029/CT.nii.gz", "ct", (131, 79, 19), (24,)),
        Bone("sts/STS_048/CT.nii.gz", "ct", (126, 79, 12), (10, 19), (31,)),
        Bone("sts/STS_038/T1.nii.gz", "t1", (108, 82, 21), (12, 27, 42)),
    ),
    "other levels": (
        Bone("bone_hosts/ct_femur_shaft_STS_038.nii.gz", "ct", (151, 116, 29), (29,)),
        Bone("sts/STS_009/T1.nii.gz", "t1", (75, 139, 37), (63,), (10,)),
        Bone("sts/STS_013/T1.nii.gz", "t1", (90, 76, 53), (79,), (36,)),
        Bone("sts/STS_014/T1.nii.gz", "t1", (64, 126, 32), (10,), (45,)),
        Bone("sts/STS_016/T1.nii.gz", "t1", (114, 39, 38), (59,)),
        Bone("sts/STS_028/T1.nii.gz", "t1", (79, 26, 29), (10,)),
        Bone("sts/STS_029/T1.nii.gz", "t1", (128, 118, 31), (10,), (41,)),
        Bone("sts/STS_046/T1.nii.gz", "t1", (62, 114, 42), (23,)),
        Bone("sts/STS_048/T1.nii.gz", "t1", (121, 87, 30), (10,)),
    ),
}
