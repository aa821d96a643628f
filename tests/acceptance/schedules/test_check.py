"""`reportq check` finds a wrong schedule or destination, and names its line."""

from harness import Reportq
from schedules.support import define_schedule

NOTE = 'report = "note"\n'
TO_EACH = 'deliver = [{ destination = "mail" }]'
# Each has its mistake on line 2.
SCHEDULES = {
    "never": (NOTE + 'cron = "0 0 31 FEB *"', "never"),
    "short": (NOTE + 'cron = "0 8 * *"', "five"),
    "zone": (NOTE + 'timezone = "Europe/Berlim"', "Europe/Berlin"),
    "key": (NOTE + 'corn = "0 8 * * *"', "corn"),
    "report": ('paused = true\nreport = "ntoe"', "did you mean `note`"),
    "param": (NOTE + 'params = { txet = "x" }', "did you mean `text`"),
    "claim": ('paused = true\nreport = "orders"', "tenant_id"),
    "destination": (NOTE + 'deliver = [{ destination = "mial" }]', "did you mean `mail`"),
    "address": (NOTE + 'deliver = [{ destination = "mail", to = ["al"] }]', "address"),
    "list": (NOTE + 'for_each = { report = "lsit" }', "did you mean `list`"),
    "column": (NOTE + f'for_each = {{ report = "list" }}\n{TO_EACH}', "`txet`"),
}
EMAIL = 'email = { from = "reports@example.com" }\n'
DESTINATIONS = [
    (EMAIL + 'path = "drop"', 1, "exactly one"),
    ('email = { from = "reports" }', 2, "address"),
    (EMAIL + 'allow = ["example.com"]', 3, "@example.com"),
    (EMAIL + "overwrite = true", 3, "`path`"),
    ('path = "ftp://localhost/drop"', 2, "s3://"),
    ('path = "s3://drop/{date}"', 2, "placeholders"),
    ('path = "drop"\nrole = { arn = "arn:aws:iam::111122223333:role/drop" }', 3, "S3"),
]


def mistakes(reportq: Reportq) -> str:
    done = reportq("check", "--catalog", reportq.catalog, check=False)
    assert done.returncode > 0, done.stdout
    return done.stdout + done.stderr


def test_every_wrong_schedule_is_shown_at_once(reportq: Reportq) -> None:
    reportq.define("list", "sql = \"select 'x' as txet, 'al@example.com' as \\\"to\\\"\"")
    define_schedule(reportq, "right", NOTE + 'cron = "0 8 L * *"')
    reportq("check", "--catalog", reportq.catalog)
    for name, (toml, _) in SCHEDULES.items():
        define_schedule(reportq, name, toml)
    printed = mistakes(reportq)
    for name, (_, words) in SCHEDULES.items():
        shown = [line for line in printed.splitlines() if f"schedules/{name}.toml:2" in line]
        assert words in "".join(shown), printed
    assert "right.toml:" not in printed


def test_a_wrong_destination_is_shown(reportq: Reportq) -> None:
    for toml, line, words in DESTINATIONS:
        reportq.write("destinations.toml", f"[wrong]\n{toml}")
        printed = mistakes(reportq)
        assert f"destinations.toml:{line}" in printed and words in printed, printed
