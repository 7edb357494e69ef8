"""Object stores on loopback: moto for S3, and Azurite ($AZURITE names `azurite-blob`) for Azure."""

import base64
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import boto3
from azure.storage.blob import BlobServiceClient


@contextmanager
def serving(command, env=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env) as server:
        try:
            while True:
                assert server.poll() is None, f"{command} ended"
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


class Store:
    """`env` has the endpoint and static keys, and none of the caller's credentials."""

    def __init__(self, url, env, put, get, keys):
        self.url, self.env, self.put, self.get, self.keys = url, env, put, get, keys


@contextmanager
def s3():
    with serving([sys.executable, Path(__file__).with_name("s3_server.py")]) as endpoint:
        client = boto3.client("s3", endpoint_url=endpoint, aws_access_key_id="test", aws_secret_access_key="test", region_name="us-east-1")
        client.create_bucket(Bucket="lake")
        yield Store(
            "s3://lake",
            {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_ALLOW_HTTP": "true"},
            lambda key, data: client.put_object(Bucket="lake", Key=key, Body=data),
            lambda key: client.get_object(Bucket="lake", Key=key)["Body"].read(),
            lambda prefix: [item["Key"] for item in client.list_objects_v2(Bucket="lake", Prefix=prefix).get("Contents", [])])


@contextmanager
def azure():
    key = base64.b64encode(b"a key for tests").decode()
    command = [os.environ["AZURITE"], "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--blobHost", "127.0.0.1", "--blobPort"]
    with serving(command, os.environ | {"AZURITE_ACCOUNTS": f"acct:{key}"}) as endpoint:
        container = BlobServiceClient(f"{endpoint}/acct", {"account_name": "acct", "account_key": key}).create_container("lake")
        yield Store(
            "abfss://lake@acct.dfs.core.windows.net",
            {"AZURE_STORAGE_ENDPOINT": f"{endpoint}/acct", "AZURE_STORAGE_ACCOUNT_KEY": key, "AZURE_ALLOW_HTTP": "true"},
            lambda key, data: container.upload_blob(key, data, overwrite=True),
            lambda key: container.download_blob(key).readall(),
            lambda prefix: list(container.list_blob_names(name_starts_with=prefix)))
