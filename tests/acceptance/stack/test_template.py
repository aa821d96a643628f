"""What template.yaml must say, where MiniStack would not notice if it did not."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from math import inf
from pathlib import Path
from typing import Any

import pytest

from harness import ROOT, tool
from harness.processes import environment
from harness.server import Json
from harness.stack import read_template, sam

TEMPLATE = read_template()
PARAMETERS, RESOURCES = TEMPLATE["Parameters"], TEMPLATE["Resources"]
NO_VALUE = {"Ref": "AWS::NoValue"}
DAY = 86400


def properties(name: str) -> Json:
    return dict(RESOURCES[name]["Properties"])


def of_type(kind: str) -> dict[str, Json]:
    return {name: each["Properties"] for name, each in RESOURCES.items() if each["Type"] == kind}


def nested(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        yield from nested(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from nested(item)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def trigger(function: str) -> Json:
    [event] = properties(function)["Events"].values()
    return dict(event["Properties"])


def may(function: str, action: str, resource: str) -> bool:
    """Whether a function's role always allows this, on a resource written as for Fn::Sub."""
    role = properties(f"{function}Role")
    shared = [properties(each["Ref"]) for each in role["ManagedPolicyArns"] if "Ref" in each]
    return any(
        fnmatchcase(resource, arn.get("Fn::Sub") or "${" + ".".join(arn["Fn::GetAtt"]) + "}")
        for policy in role["Policies"] + shared
        for grant in policy["PolicyDocument"]["Statement"]
        if action in listed(grant.get("Action")) and "Condition" not in grant
        for arn in listed(grant["Resource"])
    )


def who_may(action: str, resource: str) -> set[str]:
    functions = (each.removesuffix("Role") for each in of_type("AWS::IAM::Role"))
    return {each for each in functions if may(each, action, resource)}


def manual(page: str) -> str:
    return " ".join((ROOT / "docs" / page).read_text().split())


def evaluate(rule: Any, values: Json) -> Any:
    if not isinstance(rule, dict):
        return rule
    [(function, arguments)] = rule.items()
    if function == "Ref":
        return values[arguments]
    given = [evaluate(argument, values) for argument in arguments]
    functions: dict[str, Callable[[], bool]] = {
        "Fn::And": lambda: all(given),
        "Fn::Or": lambda: any(given),
        "Fn::Not": lambda: not given[0],
        "Fn::Equals": lambda: given[0] == given[1],
        "Fn::Contains": lambda: given[1] in given[0],
        "Fn::EachMemberEquals": lambda: all(item == given[1] for item in given[0]),
    }
    return functions[function]()


def accepts(**overrides: str) -> bool:
    """Whether these parameters pass their constraints and the template's rules."""
    values: Json = {}
    for name, parameter in PARAMETERS.items():
        text = overrides.get(name, str(parameter["Default"]))
        is_list = parameter["Type"] == "CommaDelimitedList"
        values[name] = [item.strip() for item in text.split(",")] if is_list else text
        if parameter["Type"] == "Number":
            if not parameter.get("MinValue", -inf) <= float(text) <= parameter.get("MaxValue", inf):
                return False
        elif not all(
            re.fullmatch(parameter.get("AllowedPattern", ".*"), item)
            for item in listed(values[name])
        ):
            return False
    return all(
        evaluate(assertion["Assert"], values)
        for rule in TEMPLATE["Rules"].values()
        if evaluate(rule.get("RuleCondition", True), values)
        for assertion in rule["Assertions"]
    )


def test_sam_validates_and_lints_it() -> None:
    sam("validate", "--lint", "--template-file", "template.yaml", env=environment(), cwd=ROOT)


def test_every_function_crate_is_deployed() -> None:
    built = [each["Metadata"] for each in RESOURCES.values() if "Metadata" in each]
    assert {metadata["BuildMethod"] for metadata in built} == {"rust-cargolambda"}
    assert {metadata["BuildProperties"]["Binary"] for metadata in built} == {
        f"reportq-{crate.name}" for crate in (ROOT / "functions").iterdir()
    }


def target_built(command: list[str], host: str, folder: Path) -> str:
    """The target that the real cargo-lambda asks for, among stand-ins that compile nothing."""
    cargo, rustc, asked = shutil.which("cargo"), shutil.which("rustc"), folder / "asked"
    scripts = {
        "rustc": f"'{rustc}' \"$@\" | sed -E 's/[a-z0-9_]+(-unknown-linux)/{host}\\1/'",
        "rustup": "true",
        "cargo": f"""case $1 in
            lambda) exec '{tool("sam")}/bin/cargo-lambda' "$@" ;;
            metadata) RUSTC='{rustc}' exec '{cargo}' "$@" --offline ;;
            pkgid) echo reportq@0 ;;
            *) echo "$@" > '{asked}'; exit 1 ;;
        esac""",
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    env = environment() | {
        name.upper(): str(folder / name) for name in ("cargo", "rustc", "rustup")
    }
    env |= {"PATH": f"{folder}:{tool('sam')}/bin:{env['PATH']}"}
    env |= {"CARGO_ZIGBUILD_CACHE_DIR": str(folder)}
    done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, check=False)
    assert asked.exists(), done.stderr
    [target] = re.findall(r"--target (\w+)-unknown-linux-gnu", asked.read_text())
    return str(target)


@pytest.mark.parametrize("host", ["x86_64", "aarch64"])
def test_functions_are_built_for_lambda_and_the_cli_for_the_host(host: str, tmp_path: Path) -> None:
    sam_build = ["cargo", "lambda", "build", "--release", "--bin", "reportq-get"]
    architectures = TEMPLATE["Globals"]["Function"]["Architectures"]
    assert [target_built(sam_build, host, tmp_path)] == architectures
    (tmp_path / "asked").unlink()
    assert [target_built(["infra/release-archive", "stack"], host, tmp_path)] == architectures
    (tmp_path / "asked").unlink()
    assert target_built(["infra/release-archive", "cli"], host, tmp_path) == host


def test_only_the_links_in_mail_are_open_and_tokens_need_a_scope() -> None:
    assert PARAMETERS["Auth"]["Default"] == "iam"
    for name, route in of_type("AWS::ApiGatewayV2::Route").items():
        if re.fullmatch(r"\w+ /mail/\w+/\{token\}", route["RouteKey"]):
            assert (route["AuthorizationType"], RESOURCES[name]["Condition"]) == ("NONE", "HasMail")
        elif re.search(" /(ops|iam)/", route["RouteKey"]):
            assert route["AuthorizationType"] == "AWS_IAM"
        else:
            assert route["AuthorizationType"] == {"Fn::If": ["Jwt", "JWT", "AWS_IAM"]}
            assert route["AuthorizationScopes"]["Fn::If"][:2] == ["Jwt", [{"Ref": "JwtScope"}]]


def test_the_access_log_holds_no_path_and_so_no_token() -> None:
    assert "path" not in properties("Stage")["AccessLogSettings"]["Format"].lower()


def test_every_method_of_the_callers_routes_is_open_to_browsers_and_under_iam() -> None:
    routes = of_type("AWS::ApiGatewayV2::Route").values()
    targets = {route["RouteKey"]: route["Target"] for route in routes}
    cors = properties("Api")["CorsConfiguration"]["Fn::If"][1]
    for route in (route for route in routes if "AuthorizationScopes" in route):
        method = route["RouteKey"].split()[0]
        assert method in cors["AllowMethods"]
        assert targets[method + " /iam/{path+}"] == route["Target"]


def test_a_change_of_auth_clears_scopes_and_makes_no_second_route() -> None:
    routes = of_type("AWS::ApiGatewayV2::Route").values()
    assert len({route["RouteKey"] for route in routes}) == len(routes)
    for route in routes:
        if "AuthorizationScopes" in route:
            assert route["AuthorizationScopes"]["Fn::If"][2] == []


@pytest.mark.parametrize(
    "name",
    [
        "Operators",
        "TrustedCallers",
        "CorsOrigins",
        "SourceSecrets",
        "SourceBuckets",
        "SourceTables",
        "DatabaseUsers",
        "AthenaWorkgroups",
        "AthenaDatabases",
        "AthenaResults",
        "WebhookSecrets",
        "MailIdentities",
        "MailSecrets",
        "DeliveryBuckets",
        "DeliveryRoles",
    ],
)
def test_nothing_is_granted_by_default(name: str) -> None:
    assert PARAMETERS[name]["Default"] == ""


ROLE = "arn:aws:iam::111122223333:role"
SECRET = "arn:aws:secretsmanager:eu-west-1:111122223333:secret"
TABLE = "arn:aws:dynamodb:eu-west-1:111122223333:table"
KMS = "arn:aws:kms:eu-west-1:111122223333"
SES = "arn:aws:ses:eu-west-1:111122223333"
TOPIC = "arn:aws:sns:eu-west-1:111122223333:alarms"
VPC = {"Subnets": "subnet-0a1b,subnet-2c3d", "SecurityGroups": "sg-0a1b"}
WORKGROUP = "arn:aws:athena:eu-west-1:111122223333:workgroup/reports"
GLUE = "arn:aws:glue:eu-west-1:111122223333"
DATABASE_USER = "arn:aws:rds-db:eu-west-1:111122223333:dbuser:db-ABC123/reporter"
ATHENA = {
    "AthenaWorkgroups": WORKGROUP,
    "AthenaDatabases": f"{GLUE}:database/lake",
    "AthenaResults": "arn:aws:s3:::results",
}

# For each parameter, values that work and values that do not.
VALUES = {
    "JwtIssuer": (["https://login.example.com/pool/"], ["login.example.com"]),
    "JwtAudience": (["shop", "shop,api://app"], ["shop, app", "shop,"]),
    "JwtScope": (["shop/reports.read"], ["reports openid", "reports,openid"]),
    "Operators": (
        [
            f"{ROLE}/on-call, {ROLE}/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Ops_0a1b,",
            "arn:aws-cn:iam::111122223333:user/ana@example.com",
            "arn:aws:sts::111122223333:assumed-role/on-call/ana",
        ],
        [
            "on-call",
            f"{ROLE}/on-call,admin",
            f"{ROLE}/on-call {ROLE}/admin",
            f"{ROLE}/*",
            "arn:aws:iam::111122223333:group/on-call",
            "arn:aws:sts::111122223333:assumed-role/on-call",
        ],
    ),
    "TrustedCallers": ([f"{ROLE}/shop,{ROLE}/admin"], ["shop", f"{ROLE}/*"]),
    "CorsOrigins": (
        ["https://shop.example,http://localhost:5173", "http://[::1]:8000", "*"],
        ["shop.example", "https://shop.example/", "https://Shop.example", ",https://shop.example"],
    ),
    "SourceSecrets": (
        [f"{SECRET}:rds!db-1-AbC123", f"{SECRET}:db-??????", f"{SECRET}:shop/*"],
        [f"{SECRET}:shop-db", f",{SECRET}:db-AbC123"],
    ),
    "WebhookSecrets": ([f"{SECRET}:hook-AbC123"], [f"{SECRET}:hook", f",{SECRET}:hook-AbC123"]),
    "SourceBuckets": (
        ["arn:aws:s3:::lake,arn:aws:s3:::logs-*"],
        ["arn:aws:s3:::lake/*", "arn:aws:s3:::lake arn:aws:s3:::logs", ",arn:aws:s3:::lake"],
    ),
    "SourceTables": ([f"{TABLE}/carts"], [f"{TABLE}/carts/index/by_day", f",{TABLE}/carts"]),
    "DatabaseUsers": (
        [DATABASE_USER],
        ["arn:aws:rds:eu-west-1:111122223333:db:shop", f",{DATABASE_USER}"],
    ),
    "AthenaWorkgroups": ([f"{WORKGROUP},{WORKGROUP}-2"], ["reports", f",{WORKGROUP}"]),
    "AthenaDatabases": ([f"{GLUE}:database/lake_*"], ["lake", f"{GLUE}:table/lake/events"]),
    "AthenaResults": (
        ["arn:aws:s3:::results/a/b"],
        ["s3://results", "arn:aws:s3:::results/", "arn:aws:s3:::*"],
    ),
    "MailIdentities": (
        [f"{SES}:identity/example.com,{SES}:configuration-set/usual", "*"],
        ["example.com", f"{SES}:example.com", f",{SES}:identity/example.com"],
    ),
    "MailSecrets": ([f"{SECRET}:smtp-AbC123"], [f"{SECRET}:smtp", f",{SECRET}:smtp-AbC123"]),
    "DeliveryBuckets": (
        ["arn:aws:s3:::drop,arn:aws:s3:::lake/exports/daily"],
        ["s3://drop", "arn:aws:s3:::drop/", "arn:aws:s3:::*", ",arn:aws:s3:::drop"],
    ),
    "DeliveryRoles": (
        [f"{ROLE}/drop,{ROLE}/partners/*", "arn:aws:iam::*:role/reportq-drop"],
        ["drop", f"{ROLE}/*", "arn:aws:iam::111122223333:user/ana", f",{ROLE}/drop"],
    ),
    "KmsKeys": ([f"{KMS}:key/mrk-0a1b"], [f"{KMS}:alias/lake", f",{KMS}:key/0a1b"]),
    "Subnets": (["subnet-0a1b"], ["vpc-0a1b", ",subnet-0a1b"]),
    "SecurityGroups": (["sg-0a1b,sg-2c3d"], ["default", "sg-0a1b,"]),
    "Workers": (["2", "99", "1000"], ["1", "4.0", "1001"]),
    "MaxOutputBytes": (["1", "82999999999", "83000000000"], ["0", "5e10", "83000000001"]),
    "MaxAttempts": (["1", "10"], ["0", "2.5", "11"]),
    "MaxActive": (["1", "100000"], ["0", "1e3", "9" * 20]),
    "MaxSchedules": (["1", "100000"], ["0", "1e3", "9" * 20]),
    "MaxRecipients": (["1", "100000"], ["0", "1e3", "9" * 20]),
    "RetryBase": (["200ms", "999999s", "9999m", "99h"], ["5", "0s", "721h", "2592001s"]),
    "Lease": (["5s", "15m"], ["60ms", "43201m"]),
    "GetRetries": (["1", "19", "25"], ["0", "5.0", "26"]),
    "GetPause": (["1ms", "1000ms", "1s"], ["2s", "9999999999ms"]),
    "AlarmTopic": ([TOPIC], ["alarms", f"{TOPIC}.fifo", f"{TOPIC}:0a1b"]),
}


@pytest.mark.parametrize("name", VALUES)
def test_a_value_that_cannot_work_stops_the_deploy(name: str) -> None:
    good, bad = VALUES[name]
    assert [value for value in good + bad if accepts(**VPC | ATHENA | {name: value})] == good
    assert PARAMETERS[name]["ConstraintDescription"].startswith("must be ")


def test_no_parameter_reaches_a_function_unchecked() -> None:
    assert accepts()
    read = {each.get("Ref") for each in nested(TEMPLATE["Globals"])}
    for name, parameter in PARAMETERS.items():
        if parameter["Type"] != "Number" or name in read:
            assert name in VALUES or "AllowedValues" in parameter, name


def test_the_vpc_parameters_go_together() -> None:
    assert accepts(**VPC, WebhooksFromSubnets="true")
    for name, value in (VPC | {"WebhooksFromSubnets": "true"}).items():
        assert not accepts(**{name: value}), name


def test_the_athena_parameters_go_together() -> None:
    assert accepts(**ATHENA)
    for name, value in ATHENA.items():
        assert not accepts(**{name: value}), name
        assert not accepts(**ATHENA | {name: ""}), name


@pytest.mark.parametrize("page", ["deploy.md", "runbook.md"])
def test_the_docs_give_a_new_accounts_memory_limit(page: str) -> None:
    assert "refuses more than 3,008 MB" in manual(page)


def test_the_docs_give_lambdas_network_limit() -> None:
    assert "capped at 625 Mbit/s" in manual("performance.md")


def test_browsers_are_let_in_from_the_listed_origins_only() -> None:
    condition, api, otherwise = properties("Api")["CorsConfiguration"]["Fn::If"]
    assert (condition, otherwise) == ("HasCors", NO_VALUE)
    assert api["AllowOrigins"] == {"Ref": "CorsOrigins"}
    assert {"authorization", "content-type", "prefer"} <= set(api["AllowHeaders"])
    assert {"location", "retry-after"} <= set(api["ExposeHeaders"])
    condition, bucket, otherwise = properties("Files")["CorsConfiguration"]["Fn::If"]
    assert (condition, otherwise) == ("HasCors", NO_VALUE)
    assert [rule["AllowedOrigins"] for rule in bucket["CorsRules"]] == [{"Ref": "CorsOrigins"}]


def test_each_function_has_its_own_role_without_wildcards() -> None:
    for name, function in of_type("AWS::Serverless::Function").items():
        assert function["Role"] == {"Fn::GetAtt": [name.replace("Function", "Role"), "Arn"]}
    for role in of_type("AWS::IAM::Role").values():
        assert "arn:" not in json.dumps(role["ManagedPolicyArns"])
    for grant in (each for each in nested(RESOURCES) if each.get("Effect") == "Allow"):
        actions = listed(grant["Action"])
        assert not any("*" in action for action in actions)
        # Lambda asks for its network interface actions on every resource.
        if "*" in listed(grant.get("Resource")):
            assert all(action.startswith("ec2:") for action in actions)


def test_only_the_publisher_can_change_the_catalog() -> None:
    writers = {
        name
        for name, resource in RESOURCES.items()
        for grant in nested(resource)
        if {"s3:PutObject", "s3:DeleteObject"} & set(listed(grant.get("Action", [])))
        and {"Ref": "DeliveryBuckets"} not in nested(grant)
        and not grant["Resource"]["Fn::Sub"].startswith(
            ("${Files.Arn}/reports/", "${AthenaResults}/")
        )
    }
    assert writers == {"PublisherPolicy"}


def test_stored_requests_are_within_reach_and_files_are_not_for_operators() -> None:
    def allowed(action: str, name: str) -> set[str]:
        return who_may(action, "${Files.Arn}/reports/0a/" + name)

    readers = {"Request", "Get", "Ops", "Worker", "Sweeper", "Relay"}
    for name in ("params.json", "params-1b.json"):
        assert allowed("s3:GetObject", name) == readers
        assert allowed("s3:PutObject", name) == readers - {"Get", "Relay"}
    assert allowed("s3:GetObject", "data.json") == readers
    assert allowed("s3:GetObject", "attempt") == readers - {"Ops"}
    assert allowed("s3:PutObject", "attempt") == {"Request", "Worker"}
    # Without this, a missing key is a 403.
    assert all(may(reader, "s3:ListBucket", "${Files.Arn}") for reader in readers)


def test_each_function_has_only_its_part_of_the_schedules_table() -> None:
    table, runners = "${SchedulesTable.Arn}", {"Request", "Sweeper"}
    assert who_may("dynamodb:GetItem", table) == runners | {"Get", "Ops", "Relay"}
    assert who_may("dynamodb:Query", table) == runners | {"Get"}
    assert who_may("dynamodb:PutItem", table) == runners | {"Ops", "Worker", "Relay"}
    assert who_may("dynamodb:UpdateItem", table) == runners
    assert who_may("dynamodb:DeleteItem", table) == runners | {"Ops"}
    assert who_may("dynamodb:Query", table + "/index/by_due") == {"Sweeper"}
    assert who_may("dynamodb:Query", table + "/index/by_name") == {"Ops"}


@pytest.mark.parametrize(
    ("parameter", "actions"),
    [
        ("MailIdentities", ["ses:SendEmail", "ses:SendRawEmail"]),
        ("MailSecrets", ["secretsmanager:GetSecretValue"]),
        ("DeliveryRoles", ["sts:AssumeRole"]),
    ],
)
def test_only_the_relay_reaches_a_destination(parameter: str, actions: list[str]) -> None:
    [(holder, grant)] = [
        (name, grant)
        for name, resource in RESOURCES.items()
        for grant in nested(resource)
        if grant.get("Resource") == {"Ref": parameter}
    ]
    assert (holder, listed(grant["Action"])) == ("RelayRole", actions)
    assert {"Fn::If": [f"Has{parameter}", grant, NO_VALUE]} in nested(RESOURCES[holder])


def test_operators_can_page_through_pending_events_and_get_one() -> None:
    indexes = properties("PendingTable")["GlobalSecondaryIndexes"]
    [by_id] = [index for index in indexes if index["IndexName"] == "by_id"]
    assert [key["AttributeName"] for key in by_id["KeySchema"]] == ["shard", "id"]
    assert may("Ops", "dynamodb:Query", "${PendingTable.Arn}/index/by_id")
    assert may("Ops", "dynamodb:GetItem", "${PendingTable.Arn}")
    assert may("Ops", "dynamodb:GetItem", "${HistoryTable.Arn}")
    assert properties("OpsGetRoute")["RouteKey"] == "GET /ops/{path+}"


def test_every_function_knows_how_callers_sign_in() -> None:
    assert TEMPLATE["Globals"]["Function"]["Environment"]["Variables"]["REPORTQ_AUTH"] == {
        "Ref": "Auth"
    }


@pytest.mark.parametrize("policy", ["CallerPolicy", "PublisherPolicy"])
def test_a_policy_that_users_attach_does_not_block_the_stacks_removal(policy: str) -> None:
    assert RESOURCES[policy]["DeletionPolicy"] == "RetainExceptOnCreate"
    assert RESOURCES[policy]["UpdateReplacePolicy"] == "Retain"
    assert policy in manual("deploy.md").partition("## Removing a stack")[2]


def test_tables_expire_what_has_ended_and_can_be_restored() -> None:
    tables = of_type("AWS::DynamoDB::Table")
    ttl = {"AttributeName": "ttl", "Enabled": True}
    assert {name: table.get("TimeToLiveSpecification") for name, table in tables.items()} == {
        "ReportsTable": ttl,
        "PendingTable": None,
        "HistoryTable": ttl,
        "SchedulesTable": ttl,
    }
    for table in tables.values():
        assert table["PointInTimeRecoverySpecification"] == {"PointInTimeRecoveryEnabled": True}


def test_the_bucket_is_private_encrypted_and_refuses_plain_http() -> None:
    bucket = properties("Files")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert {"SSEAlgorithm": "AES256"} in nested(bucket["BucketEncryption"])
    [statement] = properties("FilesPolicy")["PolicyDocument"]["Statement"]
    assert (statement["Effect"], statement["Action"]) == ("Deny", "s3:*")
    assert statement["Condition"] == {"Bool": {"aws:SecureTransport": "false"}}


def test_no_lifecycle_rule_reaches_a_live_report_or_the_catalog() -> None:
    rules = properties("Files")["LifecycleConfiguration"]["Rules"]
    [backstop] = [rule for rule in rules if "ExpirationInDays" in rule]
    longest_ttl = 90
    dead_letter = properties("DeadLetterQueue")["MessageRetentionPeriod"] // DAY
    assert backstop["Prefix"] == "reports/"
    assert backstop["ExpirationInDays"] > longest_ttl + dead_letter
    assert any("AbortIncompleteMultipartUpload" in rule for rule in rules)


def test_a_message_outlasts_every_attempt_and_then_its_dead_letter_is_kept() -> None:
    jobs, dead = properties("JobsQueue"), properties("DeadLetterQueue")
    assert jobs["VisibilityTimeout"] > PARAMETERS["WorkerTimeout"]["MaxValue"]
    most_attempts = max(n for n in range(1000) if accepts(MaxAttempts=str(n)))
    assert jobs["RedrivePolicy"]["maxReceiveCount"] > most_attempts
    assert jobs["MessageRetentionPeriod"] < dead["MessageRetentionPeriod"] == 14 * DAY
    relay_timeout = properties("RelayFunction")["Timeout"]
    assert properties("RelayQueue")["VisibilityTimeout"] > relay_timeout > 45


@pytest.mark.parametrize("function", ["WorkerFunction", "RelayFunction", "ExpireFunction"])
def test_reported_failures_are_not_taken_for_successes(function: str) -> None:
    assert trigger(function)["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_workers_are_limited_at_the_queue_and_not_by_reservation() -> None:
    limit = trigger("WorkerFunction")["ScalingConfig"]["MaximumConcurrency"]
    condition, usual, chosen = limit["Fn::If"]
    assert chosen == {"Ref": "Workers"}
    assert TEMPLATE["Conditions"][condition] == {"Fn::Equals": [chosen, str(usual)]}
    assert not any("ReservedConcurrentExecutions" in each for each in nested(TEMPLATE))


def test_a_failing_stream_record_is_set_aside() -> None:
    stream = trigger("ExpireFunction")
    assert stream["MaximumRetryAttempts"] > 0
    assert "Destination" in stream["DestinationConfig"]["OnFailure"]


def test_every_alarm_tells_the_topic_and_every_log_expires() -> None:
    for alarm in of_type("AWS::CloudWatch::Alarm").values():
        assert {"Ref": "AlarmTopic"} in nested(alarm["AlarmActions"])
    for group in of_type("AWS::Logs::LogGroup").values():
        assert group["RetentionInDays"] == {"Ref": "LogRetention"}


def test_alarms_and_the_dashboard_watch_metrics_that_the_code_has() -> None:
    source = (ROOT / "shared/reports/src/metrics.rs").read_text()
    [variants] = re.findall(r"pub enum Metric \{(.*?)\}", source, re.DOTALL)
    recorded = set(re.findall(r"^ +(\w+),$", variants, re.MULTILINE))
    widgets = json.loads(properties("Dashboard")["DashboardBody"]["Fn::Sub"])["widgets"]
    lines = [line for widget in widgets for line in widget["properties"]["metrics"]]
    assert {line[1] for line in lines if line[0] == "reportq"} == recorded
    alarms = of_type("AWS::CloudWatch::Alarm").values()
    watched = {alarm["MetricName"] for alarm in alarms if alarm["Namespace"] == "reportq"}
    failures = {"DeadEvents", "FailedRuns", "MissedTicks", "FailedDeliveries"}
    assert watched == {"OldestQueuedReport", "OldestPendingEvent"} | failures <= recorded


def test_the_sweepers_silence_starts_an_alarm() -> None:
    alarm = properties("SweeperSilentAlarm")
    assert (alarm["Namespace"], alarm["TreatMissingData"]) == ("reportq", "breaching")
    test = [alarm[key] for key in ("Statistic", "ComparisonOperator", "Threshold")]
    assert test == ["SampleCount", "LessThanThreshold", 1]


def test_a_throttle_of_any_function_starts_an_alarm() -> None:
    alarms = of_type("AWS::CloudWatch::Alarm").values()
    throttles = [alarm for alarm in alarms if alarm["MetricName"] == "Throttles"]
    watched = {alarm["Dimensions"][0]["Value"]["Ref"] for alarm in throttles}
    assert watched == set(of_type("AWS::Serverless::Function"))


def test_the_wait_for_a_worker_is_measured_by_the_sweeper() -> None:
    assert "ApproximateAgeOfOldestMessage" not in json.dumps(RESOURCES)
    assert properties("OldestQueuedReportAlarm")["MetricName"] == "OldestQueuedReport"
    assert may("Sweeper", "dynamodb:GetItem", "${ReportsTable.Arn}")
    for index in ("by_due", "by_active"):
        for action in ("dynamodb:Query", "dynamodb:Scan"):
            assert may("Sweeper", action, "${ReportsTable.Arn}/index/" + index)


def test_the_docs_list_every_alarm() -> None:
    for name in of_type("AWS::CloudWatch::Alarm"):
        assert f"`{name.removesuffix('Alarm')}`" in manual("deploy.md")
