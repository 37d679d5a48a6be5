//! Programs that format, partition and erase disks and volumes.

use super::Behavior::*;
use super::*;

const ERASE: Behavior = Destructive("erase a disk");
const DROP_VOLUME: Behavior = Risky("delete a volume or snapshot");

programs! {
    "mkfs" | "mkswap" | "mkdosfs" | "mkntfs" | "mkexfatfs" | "newfs" => TOOL.values("-t -L -U -b")
        .forms(&[("", Formats)]),
    "mke2fs" | "mkfs.ext2" | "mkfs.ext3" | "mkfs.ext4" => TOOL.values("-t -L -U -b -E -O -m").dry_run("-n")
        .forms(&[("", Formats)]),
    "mkfs.xfs" => TOOL.values("-L -b -d -m").dry_run("-N").forms(&[("", Formats)]),
    "wipefs" => TOOL.values("-o -t").dry_run("-n|--no-act").forms(&[("-a|--all|-o|--offset", Formats)]),
    "blkdiscard" | "nwipe" => TOOL.forms(&[("", Formats)]),
    "pvcreate" | "pvremove" => TOOL.dry_run("-t|--test").forms(&[("", Formats)]),
    "badblocks" => TOOL.forms(&[("-w", Formats)]),
    "sgdisk" => TOOL.dry_run("-P|--pretend").forms(&[("-Z|-z|-o|-d|--zap*|--clear|--delete", Formats)]),
    "sfdisk" => TOOL.dry_run("-n|--no-act")
        .forms(&[("!-l|-d|-J|-s|-g|-F|-V|--list*|--dump|--json|--show-*|--verify", Formats)]),
    "fdisk" | "gdisk" | "cfdisk" => TOOL
        .forms(&[("* !-l|--list|-x", Risky("edit a partition table")), ("-l|--list", Reads)]),
    "parted" => TOOL.values("-a --align").forms(&[(".. mklabel|mktable|rm", Formats)]),
    "cryptsetup" => TOOL.files("-d --key-file").forms(&[("luksFormat|luksErase|erase", Formats)]),
    "hdparm" => TOOL
        .forms(&[("--security-erase*|--trim-sector-ranges|--write-sector|--sanitize-*erase", Formats)]),
    "nvme" => TOOL.forms(&[("format|sanitize|write-zeroes|delete-ns", Formats)]),
    "mdadm" => TOOL.forms(&[("-C|--create|--zero-superblock", Formats)]),
    "ddrescue" => FILES.forms(&[("* * $", Copies), ("* * * -f|--force", Risky("overwrite its target"))]),
    "diskutil" => TOOL.forms(&[
        ("eraseDisk|eraseVolume|zeroDisk|randomDisk|secureErase|partitionDisk|reformat|erasedisk\
            |erasevolume", ERASE),
        ("apfs deleteContainer|deleteVolume|eraseVolume", ERASE),
        ("list|info", Reads),
    ]),
    "lvremove" | "vgremove" | "lvreduce" => TOOL.dry_run("-t|--test").forms(&[("*", DROP_VOLUME)]),
    "zfs" => TEXT.dry_run("-n").forms(&[("destroy|rollback", DROP_VOLUME), ("list|get", Reads)]),
    "zpool" => TOOL.dry_run("-n").forms(&[
        ("destroy", DROP_VOLUME),
        ("labelclear", Formats),
        ("list|status", Reads),
    ]),
    "btrfs" => TOOL.forms(&[("sub* del*", DROP_VOLUME)]),
    "mount" => TOOL.values("-t -o")
        .forms(&[("", Connects(Address::HostAndPath)), ("?//*", Connects(Address::Host))]),
    "umount" => TOOL.values("-t -o"),
}
