"""A strict fake of MaxCompute's REST API for one project. It checks both signatures, and parses its DDL."""

from __future__ import annotations

import base64
import hmac
import json
import re
import time
from dataclasses import dataclass, field
from email.utils import formatdate, parsedate_to_datetime
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from fakes.ddl import Failure, Table, execute
from fakes.server import Refusal, Reply, Request, Server, elements, signing_key, xml_reply

PROJECT, REGION, JAR = "lake_project", "cn-hangzhou", "paimon_maxcompute_connector.jar"
KEY_ID, SECRET = "odps-id", "odps-secret-c41e88"


@dataclass
class Instance:
    task: str
    failure: str
    polls: int = field(default=0)


class MaxCompute(Server):
    def __init__(self) -> None:
        self.tables: dict[str, Table] = {}
        self.statements: list[str] = []
        self.resources = {JAR}
        self.properties = {"odps.schema.model.enabled": "false"}
        self.failing: str | None = None
        """A statement that holds this text ends as a failed task."""
        self.token: str | None = None
        self.takes_v4 = True
        self.page_size = 1000
        self._instances: list[Instance] = []
        super().__init__()
        self.options = {
            "metastore": "maxcompute",
            "maxcompute.endpoint": f"http://{self.address}/api",
            "maxcompute.project": PROJECT,
            "maxcompute.accessid": KEY_ID,
            "maxcompute.accesskey": SECRET,
        }

    def answer(self, request: Request) -> Reply:
        self._authenticate(request)
        parts = request.path.split("/", 5)[1:]
        if parts[:2] == ["api", "tenants"]:
            return Reply(body=b'{"Tenant": {"Parameters": {}}}')
        if parts[:3] != ["api", "projects", PROJECT] or request.query.get("curr_project") != PROJECT:
            raise Refusal(404, "NoSuchObject", f"ODPS-0420111: Project not found - '{parts[2:3]}'.")
        match request.method, parts[3:]:
            case "GET", []:
                listed = (
                    f"<Property>{elements({'Name': k, 'Value': v})}</Property>" for k, v in self.properties.items()
                )
                content = f"{elements({'Name': PROJECT})}<Properties>{''.join(listed)}</Properties>"
                return _owned(xml_reply("Project", content))
            case "GET", ["resources", name] if "meta" in request.query and name in self.resources:
                return _owned(Reply(headers={"x-odps-resource-type": "jar"}))
            case "GET", ["tables", name] if name.lower() in self.tables:
                return self._describe(name.lower(), request.query)
            case "POST", ["instances"]:
                return self._submit(request)
            case "GET", ["instances", number] if number.isdigit() and int(number) < len(self._instances):
                return _owned(_report(self._instances[int(number)], request.query))
        raise Refusal(404, "NoSuchObject", f"ODPS-0130131: not found - {request.path}")

    def _authenticate(self, request: Request) -> None:
        headers = request.headers
        query = "&".join(f"{key}={value}" if value else key for key, value in sorted(request.query.items()))
        lines = [request.method, *(headers.get(name, "") for name in ("content-md5", "content-type", "date"))]
        lines += sorted(f"{name}:{value}" for name, value in headers.items() if name.startswith("x-odps-"))
        text = "\n".join([*lines, request.path.removeprefix("/api") + (f"?{query}" if query else "")])
        credential, _, given = headers.get("authorization", "").removeprefix("ODPS ").partition(":")
        key_id, _, scope = credential.partition("/")
        if key_id != KEY_ID or headers.get("authorization-sts-token") != self.token:
            raise Refusal(401, "Unauthorized", f"ODPS-0410031: accessKeyId not found: {key_id}")
        sent = parsedate_to_datetime(headers.get("date", formatdate(0)))
        if abs(sent.timestamp() - time.time()) > 900 or not headers["date"].endswith(" GMT"):
            raise Refusal(403, "RequestTimeTooSkewed")
        if scope and not self.takes_v4:
            raise Refusal(401, "Unauthorized", "ODPS-0410051: Invalid credentials")
        key = signing_key(f"aliyun_v4{SECRET}", scope) if scope else SECRET.encode()
        in_scope = not scope or re.fullmatch(rf"\d{{8}}/{REGION}/odps/aliyun_v4_request", scope)
        if not in_scope or given != base64.b64encode(hmac.digest(key, text.encode(), "sha1")).decode():
            raise Refusal(403, "SignatureNotMatch", f"ODPS-0410042: Invalid signature value - {headers}")

    def _submit(self, request: Request) -> Reply:
        if request.headers.get("content-type") != "application/xml":
            raise Refusal(400, "InvalidParameter", "the body must be application/xml")
        task = ElementTree.fromstring(request.body).find("Job/Tasks/SQL")
        if task is None or not task.findtext("Name"):
            raise Refusal(400, "InvalidParameter", "the job has no named SQL task")
        config = {it.findtext("Name"): it.findtext("Value", "") for it in task.iterfind("Config/Property")}
        statement, failure = task.findtext("Query", ""), ""
        self.statements.append(statement)
        try:
            if self.failing and self.failing in statement:
                raise Failure("ODPS-0130013: Authorization exception - the test refuses this statement")
            execute(statement, json.loads(config.get("settings", "{}")), self.tables, self.resources)
        except Failure as error:
            failure = str(error)
        self._instances.append(Instance(task.findtext("Name", ""), failure))
        location = f"http://{self.address}/api/projects/{PROJECT}/instances/{len(self._instances) - 1}"
        return Reply(201, headers={"Location": location})

    def _describe(self, name: str, query: dict[str, str]) -> Reply:
        table = self.tables[name]
        if "partitions" in query:
            start = int(query.get("marker") or 0)
            end = start + self.page_size
            content = elements({"Marker": end if end < len(table.partitions) else ""})
            for values in list(table.partitions)[start:end]:
                pairs = zip(table.partition_keys, values, strict=True)
                cells = (f"<Column Name={quoteattr(key.name)} Value={quoteattr(value)}/>" for key, value in pairs)
                content += f"<Partition>{''.join(cells)}</Partition>"
            return xml_reply("Partitions", content)
        schema: dict[str, object] = {"location": table.location, "storageHandler": table.handler}
        if "extended" not in query:
            schema = {"columns": list(map(vars, table.columns)), "partitionKeys": list(map(vars, table.partition_keys))}
        facts = elements({"Name": name, "Type": "EXTERNAL_TABLE" if table.location else "MANAGED_TABLE"})
        return xml_reply("Table", f'{facts}<Schema format="Json">{escape(json.dumps(schema))}</Schema>')


def _owned(reply: Reply) -> Reply:
    now = formatdate(usegmt=True)
    times = dict.fromkeys(["x-odps-creation-time", "x-odps-start-time", "x-odps-end-time", "Last-Modified"], now)
    reply.headers |= {"x-odps-owner": "ALIYUN$owner", **times}
    return reply


def _report(instance: Instance, query: dict[str, str]) -> Reply:
    """An instance is still running when it is first asked about. A failed one ends as Terminated too."""
    instance.polls += 1
    running = instance.polls == 1
    content = elements({"Status": "Running" if running else "Terminated"})
    status = "Running" if running else "Failed" if instance.failure else "Success"
    task = elements({"Name": instance.task, "Status": status})
    if "result" in query:
        task += (
            f'<Result Transform="Base64" Format="text">{base64.b64encode(instance.failure.encode()).decode()}</Result>'
        )
    if "result" in query or "taskstatus" in query:
        content += f'<Tasks><Task Type="SQL">{task}</Task></Tasks>'
    return xml_reply("Instance", content)
