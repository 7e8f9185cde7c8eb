"""Finding the time zone id of /etc/localtime."""

from jvm.host.posix.environment import find_zone_id


def test_zone_is_found_from_a_link_or_a_copy(tmp_path):
    zones = tmp_path / "zoneinfo"
    (zones / "Europe").mkdir(parents=True)
    for name, rules in {"UTC": "none", "Zulu": "none", "posixrules": "oslo", "Europe/Oslo": "oslo"}.items():
        (zones / name).write_text(rules)
    (tmp_path / "link").symlink_to("zoneinfo/Zulu")
    for rules in ("none", "oslo", "unknown"):
        (tmp_path / rules).write_text(rules)

    zone_ids = [
        find_zone_id(tmp_path / name, zones) for name in ("link", "none", "oslo", "unknown", "missing")
    ]
    assert zone_ids == ["Zulu", "UTC", "Europe/Oslo", None, None]
