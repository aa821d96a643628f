"""The stack's release archive, deployed to an emulator by `sam deploy`."""

import base64
import json
import os
import secrets
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import requests
import yaml
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from requests.auth import AuthBase

from harness.archives import unpacked
from harness.cli import Reportq
from harness.emulators import Emulator
from harness.processes import ROOT, eventually, tool
from harness.server import Api, Json


class _TemplateLoader(yaml.SafeLoader):
    pass


def _intrinsic(loader: yaml.SafeLoader, name: str, node: yaml.Node) -> Json:
    key = name if name in ("Ref", "Condition") else f"Fn::{name}"
    if isinstance(node, yaml.SequenceNode):
        return {key: loader.construct_sequence(node, deep=True)}
    return {key: node.value.split(".") if name == "GetAtt" else node.value}


_TemplateLoader.add_multi_constructor("!", _intrinsic)


def read_template(folder: Path = ROOT) -> Json:
    return dict(yaml.load((folder / "template.yaml").read_text(), _TemplateLoader))


def sam(*args: str | Path, env: Mapping[str, str], cwd: Path) -> None:
    command = [tool("sam") / "bin/sam", *args]
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


class Role(AuthBase):
    """A session of an IAM role, which signs calls to the API."""

    def __init__(self, emulator: Emulator, arn: str, session: str = "test") -> None:
        self.arn = arn
        keys = emulator.client("sts").assume_role(RoleArn=arn, RoleSessionName=session)
        parts = [keys["Credentials"][k] for k in ("AccessKeyId", "SecretAccessKey", "SessionToken")]
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        self.env = emulator.env | dict(zip(names, parts, strict=True))
        self._signer = SigV4Auth(Credentials(*parts), "execute-api", "us-east-1")

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        signed = AWSRequest(request.method, request.url, data=request.body)
        self._signer.add_auth(signed)
        request.headers.update(signed.headers.items())
        return request


def unique(name: str) -> str:
    """A name that an emulator which outlives the test run has not seen."""
    return f"{name}-{secrets.token_hex(3)}"


class Grants:
    """A user's bucket, table, secrets and workgroup, and the parameters that grant them."""

    def __init__(self, emulator: Emulator) -> None:
        self.bucket, self.table = unique("lake"), unique("carts")
        self.source_secret, self.webhook_secret = unique("shop-db"), unique("hook")
        self.webhook_key = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        emulator.client("s3").create_bucket(Bucket=self.bucket)
        table = emulator.client("dynamodb").create_table(
            TableName=self.table,
            KeySchema=[{"AttributeName": "customer", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "customer", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        self.workgroup, results = unique("reports"), f"{self.bucket}/athena"
        configuration = {"ResultConfiguration": {"OutputLocation": f"s3://{results}/"}}
        emulator.athena("CreateWorkGroup", Name=self.workgroup, Configuration=configuration)
        account = "us-east-1:000000000000"
        create = emulator.client("secretsmanager").create_secret
        self.parameters = {
            "SourceBuckets": f"arn:aws:s3:::{self.bucket}",
            "AthenaWorkgroups": f"arn:aws:athena:{account}:workgroup/{self.workgroup}",
            "AthenaDatabases": f"arn:aws:glue:{account}:database/lake",
            "AthenaResults": f"arn:aws:s3:::{results}",
            "DatabaseUsers": f"arn:aws:rds-db:{account}:dbuser:db-ABC123/reporter",
            "SourceTables": table["TableDescription"]["TableArn"],
            "SourceSecrets": create(Name=self.source_secret, SecretString="unset")["ARN"],
            "WebhookSecrets": create(Name=self.webhook_secret, SecretString=self.webhook_key)[
                "ARN"
            ],
        }


class Destinations:
    """A mail domain, the user's bucket and a partner's, and the parameters that grant them."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self.domain = unique("shop") + ".example"
        self.own_bucket, self.partner_bucket = unique("exports"), unique("drop")
        self.partner_role = f"arn:aws:iam::000000000000:role/{self.partner_bucket}"
        self.external_id, self.smtp_secret = unique("id"), unique("smtp")
        emulator.client("sesv2").create_email_identity(EmailIdentity=self.domain)
        for bucket in (self.own_bucket, self.partner_bucket):
            emulator.client("s3").create_bucket(Bucket=bucket)
        create = emulator.client("secretsmanager").create_secret
        self.parameters = {
            # MiniStack does not match a message to its identity, and so refuses any ARN here.
            "MailIdentities": "*",
            "MailSecrets": create(Name=self.smtp_secret, SecretString="unset")["ARN"],
            "DeliveryBuckets": f"arn:aws:s3:::{self.own_bucket}/daily",
            "DeliveryRoles": self.partner_role,
        }

    def trust(self, relay_role: str) -> None:
        """Makes the partner's role, as docs/deploy.md tells a partner to."""

        def allow(**statement: object) -> str:
            statements = [{"Effect": "Allow", **statement}]
            return json.dumps({"Version": "2012-10-17", "Statement": statements})

        iam, name = self._emulator.client("iam"), self.partner_role.split("/")[-1]
        condition = {"StringEquals": {"sts:ExternalId": self.external_id}}
        trust = allow(Action="sts:AssumeRole", Principal={"AWS": relay_role}, Condition=condition)
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
        actions = ["PutObject", "GetObject", "ListMultipartUploadParts", "AbortMultipartUpload"]
        objects = f"arn:aws:s3:::{self.partner_bucket}/*"
        rights = allow(Action=[f"s3:{action}" for action in actions], Resource=objects)
        iam.put_role_policy(RoleName=name, PolicyName="drop", PolicyDocument=rights)


class Stack:
    """A deployed stack, and its operator, trusted caller and publisher, with its own policies."""

    def __init__(self, emulator: Emulator, folder: Path, **parameters: str) -> None:
        self.emulator, self.name = emulator, unique("reportq")
        # The ids of events that a test has had IAM refuse on purpose.
        self.meant_to_fail: set[str] = set()
        operator = self._create_role("operator")
        backend = self._create_role("trusted")
        parameters = {"Operators": operator, "TrustedCallers": backend, **parameters}
        self.source = self._deploy(folder, parameters)
        client = emulator.client("cloudformation")
        outputs = client.describe_stacks(StackName=self.name)["Stacks"][0]["Outputs"]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in outputs}
        resources = client.describe_stack_resources(StackName=self.name)["StackResources"]
        self.ids = {each["LogicalResourceId"]: each["PhysicalResourceId"] for each in resources}
        # The ApiUrl output names a host under the emulator's own, which does not resolve.
        self.url = f"{emulator.url}/_aws/execute-api/{self.ids['Api']}/$default"
        self.operator = self._assume(operator, "CallerPolicy")
        self.trusted = self._assume(backend, "CallerPolicy")
        self.publisher = self._assume(self._create_role("publisher"), "PublisherPolicy")

    def _deploy(self, folder: Path, parameters: Mapping[str, str]) -> Path:
        """Returns the folder that the template came from."""
        options = ["--stack-name", self.name]
        options += ["--parameter-overrides", *(f"{k}={v}" for k, v in parameters.items())]
        if built := os.environ.get("REPORTQ_TEST_TEMPLATE"):
            template = Path(built).resolve()
            source = template.parent
            options += [f"--template-file={template}", "--resolve-s3"]
            options += ["--capabilities", "CAPABILITY_IAM"]
        else:
            source = unpacked("stack", folder)
        # With nothing on the PATH, the deploy cannot lean on Rust or cargo-lambda.
        env = self.emulator.env | {"PATH": os.devnull, "SAM_CLI_POLL_DELAY": "0.5"}
        sam("deploy", *options, env=env, cwd=source)
        return source

    def _create_role(self, name: str) -> str:
        trust = {
            "Effect": "Allow",
            "Action": "sts:AssumeRole",
            "Principal": {"AWS": "000000000000"},
        }
        role = self.emulator.client("iam").create_role(
            RoleName=f"{self.name}-{name}",
            AssumeRolePolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [trust]}),
        )
        return str(role["Role"]["Arn"])

    def _assume(self, arn: str, policy: str) -> Role:
        iam = self.emulator.client("iam")
        iam.attach_role_policy(RoleName=arn.split("/")[-1], PolicyArn=self.outputs[policy])
        return Role(self.emulator, arn)

    def new_caller(self, name: str) -> Role:
        return self._assume(self._create_role(name), "CallerPolicy")

    def api(self, role: Role | None = None) -> Api:
        return Api(self.url, auth=role or self.operator)

    @property
    def flags(self) -> list[str]:
        """What selects this stack in the CLI."""
        return ["--stack", self.name, "--url", self.url]

    def publish(self, reportq: Reportq) -> None:
        reportq(
            "publish", "--stack", self.name, "--catalog", reportq.catalog, env=self.publisher.env
        )

    @property
    def variables(self) -> dict[str, str]:
        """The environment that the template gives a function."""
        function = self.ids["GetFunction"]
        settings = self.emulator.client("lambda").get_function_configuration(FunctionName=function)
        return dict(settings["Environment"]["Variables"])

    def sweep(self) -> None:
        """Runs the sweeper now, so that a test need not wait for its minute."""
        answer = self.emulator.client("lambda").invoke(
            FunctionName=self.ids["SweeperFunction"], Payload=b"{}"
        )
        assert "FunctionError" not in answer, answer["Payload"].read()

    @contextmanager
    def worker_paused(self) -> Iterator[None]:
        client, mapping = self.emulator.client("lambda"), self.ids["WorkerFunctionJobs"]
        client.update_event_source_mapping(UUID=mapping, Enabled=False)
        try:
            yield
        finally:
            client.update_event_source_mapping(UUID=mapping, Enabled=True)

    def files(self, hashcode: str) -> list[Json]:
        listing = self.emulator.client("s3").list_objects_v2(
            Bucket=self.outputs["Bucket"], Prefix=f"reports/{hashcode}/"
        )
        return list(listing.get("Contents", []))

    def row(self, hashcode: str) -> Json:
        items = self.emulator.client("dynamodb").scan(TableName=self.ids["ReportsTable"])["Items"]
        return dict(next(item for item in items if item.get("hashcode") == {"S": hashcode}))

    def await_dead_letters(self, count: int) -> None:
        """Waits until the DLQ holds `count` messages, hidden ones included."""
        sqs, queue = self.emulator.client("sqs"), self.outputs["DeadLetterQueue"]
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]

        def held() -> int:
            counts = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=names)["Attributes"]
            return sum(int(counts[name]) for name in names)

        eventually(lambda: held() == count, f"{count} messages in the DLQ")

    def logs(self) -> list[Json]:
        """The JSON lines that the functions have printed."""
        pages = self.emulator.client("logs").get_paginator("filter_log_events")
        found = pages.paginate(logGroupName=self.outputs["LogGroup"]).search("events[].message")
        lines = (line for message in found for line in message.splitlines())
        return [json.loads(line) for line in lines if line.startswith("{")]
