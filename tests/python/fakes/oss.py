"""A strict fake of Alibaba OSS, in memory: its own API and its S3 API, with both signatures and its known quirks."""

from __future__ import annotations

import hashlib
import re
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import quote, unquote
from xml.etree import ElementTree

from fakes.server import BUCKETS, Refusal, Reply, Request, Server, aws_canonical, elements, signature, xml_reply

REGION = "cn-hangzhou"
LEAST_PART = 100 << 10
MOST_SKEW_SECONDS = 900


@dataclass
class Key:
    secret: str
    token: str | None = None
    buckets: tuple[str, ...] | None = None
    """The only ones that it may use."""
    expired: bool = False


@dataclass
class Blob:
    data: bytes
    modified: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        self.etag = f'"{hashlib.md5(self.data).hexdigest().upper()}"'


@dataclass
class Bucket:
    objects: dict[str, Blob] = field(default_factory=dict)
    uploads: dict[str, dict[int, Blob]] = field(default_factory=dict)
    versioned: bool = False
    """It then ignores x-oss-forbid-overwrite."""


class Oss(Server):
    def __init__(self) -> None:
        self.buckets = {name: Bucket() for name in BUCKETS}
        self.keys = {"oss-id": Key("oss-secret-7f3a9c")}
        self.page_size = 1000
        super().__init__()
        self.options = {
            "fs.oss.endpoint": f"http://{self.address}",
            "fs.oss.region": REGION,
            "fs.oss.accessKeyId": "oss-id",
            "fs.oss.accessKeySecret": self.keys["oss-id"].secret,
        }

    def answer(self, request: Request) -> Reply:
        name, key = self._locate(request)
        allowed = self._authenticate(request, name, key).buckets
        if name not in self.buckets:
            raise Refusal(404, "NoSuchBucket", "The specified bucket does not exist.")
        if allowed is not None and name not in allowed:
            raise Refusal(403, "AccessDenied", "The bucket you access does not belong to you.")
        if "transfer-encoding" in request.headers or "content-encoding" in request.headers:
            raise Refusal(400, "InvalidArgument", "aws-chunked encoding is not supported.")
        bucket = self.buckets[name]
        if request.method == "GET" and not key and request.query.get("list-type") == "2":
            return self._list(bucket, request.query)
        if key and ("uploads" in request.query or "uploadId" in request.query):
            return self._multipart(bucket, key, request)
        match request.method if key and not request.query else "":
            case "GET" | "HEAD":
                return _get(_find(bucket, key), request.headers)
            case "PUT":
                return self._put(bucket, key, request)
            case "DELETE":
                bucket.objects.pop(key, None)
                return Reply(204)
        raise Refusal(400, "NotImplemented", "The fake lacks this operation.")

    def _locate(self, request: Request) -> tuple[str, str]:
        """A host with a name must start with the bucket's. Only an address may have it in the path."""
        host = request.headers.get("host", "")
        if host.startswith("127.0.0.1:"):
            name, _, key = request.path[1:].partition("/")
            return name, key
        name, _, endpoint = host.partition(".")
        native = request.headers.get("authorization", "").startswith("OSS4")
        if not re.match(rf"{'' if native else '(s3.)?'}oss-{REGION}(-internal)?\.", endpoint):
            raise Refusal(403, "SecondLevelDomainForbidden", "Please use virtual hosted style to access.")
        return name, request.path[1:]

    def _authenticate(self, request: Request, bucket: str, key: str) -> Key:
        headers = request.headers
        algorithm, _, rest = headers.get("authorization", "").partition(" ")
        fields = dict(re.findall(r"(\w+)=([^,]*)", rest))
        key_id, _, scope = fields.get("Credential", "").partition("/")
        if algorithm == "OSS4-HMAC-SHA256":
            prefix, seed, service = "x-oss-", "aliyun_v4", "oss/aliyun_v4_request"
            canonical = _native_canonical(request, bucket, key, fields.get("AdditionalHeaders", ""))
        elif algorithm == "AWS4-HMAC-SHA256":
            prefix, seed, service = "x-amz-", "AWS4", "s3/aws4_request"
            signed = fields.get("SignedHeaders", "").split(";")
            if any(name not in signed for name in headers if name == "host" or name.startswith(("x-amz-", "x-oss-"))):
                raise Refusal(403, "AccessDenied", "There were headers present in the request which were not signed.")
            canonical = aws_canonical(request, signed)
        else:
            raise Refusal(403, "AccessDenied", "Anonymous access and signature version 1 are forbidden.")
        if prefix == "x-oss-" and any(name.startswith("x-amz-") for name in headers):
            raise Refusal(400, "InvalidArgument", "A request cannot mix the two APIs.")
        account, sent = self.keys.get(key_id), headers.get(f"{prefix}date", "19700101T000000Z")
        if account is None or account.token != headers.get(f"{prefix}security-token"):
            raise Refusal(
                403, "InvalidAccessKeyId", "The OSS Access Key Id you provided does not exist in our records."
            )
        if abs(datetime.strptime(sent, "%Y%m%dT%H%M%S%z").timestamp() - time.time()) > MOST_SKEW_SECONDS:
            raise Refusal(403, "RequestTimeTooSkewed")
        if scope != f"{sent[:8]}/{REGION}/{service}":
            raise Refusal(400, "InvalidArgument", "Invalid signing region in Authorization header.")
        if fields.get("Signature") != signature(algorithm, seed + account.secret, sent, scope, canonical):
            # The real service quotes the request too, with its token.
            raise Refusal(403, "SignatureDoesNotMatch", f"The signature does not match that of {canonical}")
        if account.expired:
            raise Refusal(403, "SecurityTokenExpired", "The security token you provided has expired.")
        if headers.get(f"{prefix}content-sha256") not in ("UNSIGNED-PAYLOAD", hashlib.sha256(request.body).hexdigest()):
            raise Refusal(400, "InvalidArgument", "The payload's hash is wrong.")
        return account

    def _put(self, bucket: Bucket, key: str, request: Request) -> Reply:
        source = request.headers.get("x-amz-copy-source") or request.headers.get("x-oss-copy-source")
        if not source:
            return _store(bucket, key, Blob(request.body), request)
        name, _, source_key = unquote(source).lstrip("/").partition("/")
        blob = Blob(_find(self.buckets[name], source_key).data)
        _store(bucket, key, blob, request)
        return xml_reply("CopyObjectResult", elements({"ETag": blob.etag, "LastModified": _iso(blob.modified)}))

    def _multipart(self, bucket: Bucket, key: str, request: Request) -> Reply:
        if request.method == "POST" and "uploads" in request.query:
            bucket.uploads[upload := uuid.uuid4().hex] = {}
            return xml_reply("InitiateMultipartUploadResult", elements({"Key": key, "UploadId": upload}))
        upload = request.query.get("uploadId", "")
        if upload not in bucket.uploads:
            raise Refusal(404, "NoSuchUpload", "The specified upload does not exist.")
        parts = bucket.uploads[upload]
        if request.method == "PUT":
            parts[int(request.query["partNumber"])] = part = Blob(request.body)
            return Reply(headers={"ETag": part.etag})
        if request.method == "DELETE":
            del bucket.uploads[upload]
            return Reply(204)
        listed = [(int(p.findtext("PartNumber", "")), p.findtext("ETag")) for p in ElementTree.fromstring(request.body)]
        if listed != sorted(listed) or any(n not in parts or parts[n].etag != etag for n, etag in listed):
            raise Refusal(400, "InvalidPart")
        if any(len(parts[number].data) < LEAST_PART for number, _ in listed[:-1]):
            raise Refusal(400, "EntityTooSmall")
        blob = Blob(b"".join(parts[number].data for number, _ in listed))
        _store(bucket, key, blob, request)
        del bucket.uploads[upload]
        return xml_reply("CompleteMultipartUploadResult", elements({"Key": key, "ETag": blob.etag}))

    def _list(self, bucket: Bucket, query: dict[str, str]) -> Reply:
        prefix, delimiter, found = query.get("prefix", ""), query.get("delimiter"), dict[str, Blob | None]()
        for key, blob in bucket.objects.items():
            if key.startswith(prefix):
                end = key.find(delimiter, len(prefix)) if delimiter else -1
                found[key if end < 0 else key[: end + 1]] = blob if end < 0 else None
        after = bytes.fromhex(query.get("continuation-token", "")).decode() or query.get("start-after", "")
        names = sorted(name for name in found if name > after)
        page = names[: min(int(query.get("max-keys", 100)), self.page_size)]
        head: dict[str, object] = {"KeyCount": len(page), "IsTruncated": str(page != names).lower()}
        if page != names:
            head["NextContinuationToken"] = page[-1].encode().hex()
        if "encoding-type" in query:
            head["EncodingType"] = "url"
        content = elements(head)
        for name in sorted(page, key=lambda name: found[name] is None):
            shown, listed = quote(name, "") if "encoding-type" in query else name, found[name]
            if listed is None:
                content += f"<CommonPrefixes>{elements({'Prefix': shown})}</CommonPrefixes>"
            else:
                facts = {"LastModified": _iso(listed.modified), "ETag": listed.etag, "Size": len(listed.data)}
                content += f"<Contents>{elements({'Key': shown, **facts})}</Contents>"
        return xml_reply("ListBucketResult", content)


def _native_canonical(request: Request, bucket: str, key: str, additional: str) -> str:
    pairs = sorted((quote(name, ""), quote(value, "")) for name, value in request.query.items())
    query = "&".join(f"{name}={value}" if value else name for name, value in pairs)
    always = ("content-type", "content-md5", *additional.split(";"))
    names = sorted(name for name in request.headers if name in always or name.startswith("x-oss-"))
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names)
    return "\n".join([request.method, quote(f"/{bucket}/{key}"), query, headers, additional, "UNSIGNED-PAYLOAD"])


def _iso(seconds: float) -> str:
    """OSS keeps whole seconds."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def _find(bucket: Bucket, key: str) -> Blob:
    if key not in bucket.objects:
        raise Refusal(404, "NoSuchKey", "The specified key does not exist.")
    return bucket.objects[key]


def _store(bucket: Bucket, key: str, blob: Blob, request: Request) -> Reply:
    if "if-none-match" in request.headers or "if-match" in request.headers:
        raise Refusal(400, "NotImplemented", "A header you provided implies functionality that is not implemented.")
    # Nothing promises that the S3 API heeds the header.
    forbidden = request.headers.get("x-oss-forbid-overwrite") == "true" and "x-oss-date" in request.headers
    if forbidden and key in bucket.objects and not bucket.versioned:
        raise Refusal(409, "FileAlreadyExists", "The object you specified already exists and can not be overwritten.")
    bucket.objects[key] = blob
    return Reply(headers={"ETag": blob.etag} | ({"x-oss-version-id": uuid.uuid4().hex} if bucket.versioned else {}))


def _get(blob: Blob, asked: dict[str, str]) -> Reply:
    """A range that passes the end gets the whole object."""
    if asked.get("if-match", blob.etag) != blob.etag:
        raise Refusal(412, "PreconditionFailed")
    headers, size = {"ETag": blob.etag, "Last-Modified": formatdate(blob.modified, usegmt=True)}, len(blob.data)
    if match := re.fullmatch(r"bytes=(\d*)-(\d*)", asked.get("range", "")):
        first, last = (int(match[1]), int(match[2] or size - 1)) if match[1] else (size - int(match[2]), size - 1)
        if 0 <= first <= last < size:
            return Reply(206, blob.data[first : last + 1], headers | {"Content-Range": f"bytes {first}-{last}/{size}"})
    return Reply(200, blob.data, headers)
