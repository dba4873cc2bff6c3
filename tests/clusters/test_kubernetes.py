"""The manifest against the schemas that the operator installs. No Kubernetes runs it."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from distributed.cli import dask_scheduler, dask_worker
from jsonschema import Draft4Validator, ValidationError

MANIFEST = Path(__file__).parents[2] / "deploy" / "kubernetes.yaml"
OPERATOR = "dask-kubernetes==2026.3.0"
CRDS = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds"


def documents():
    return {each["kind"]: each for each in yaml.safe_load_all(MANIFEST.read_text())}


def closed(schema):
    """Kubernetes drops a field that it does not know, so a misspelt one must fail here."""
    if "properties" in schema:
        known = {name: closed(each) for name, each in schema["properties"].items()}
        return {"additionalProperties": False} | schema | {"properties": known}
    if schema.get("format") == "int-or-string":
        return {"type": ["integer", "string"]}
    return schema | {"items": closed(schema["items"])} if "items" in schema else schema


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    """From the operator's package. Installed, it would slow down every `dask` command."""
    folder = tmp_path_factory.mktemp("operator")
    options = ["--quiet", "--no-deps", "--no-compile", "--target", folder]
    subprocess.check_call([sys.executable, "-m", "pip", "install", *options, OPERATOR])
    return folder / CRDS


@pytest.mark.system
@pytest.mark.parametrize("kind", ["DaskCluster", "DaskAutoscaler"])
def test_the_manifest_fits_the_operators_schema(kind, schemas):
    path = schemas / f"{kind.lower()}.yaml"
    definition = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]
    (version,) = definition["versions"]
    validator = Draft4Validator(closed(version["schema"]["openAPIV3Schema"]["properties"]["spec"]))
    document = documents()[kind]
    assert document["apiVersion"] == f"{definition['group']}/{version['name']}"
    validator.validate(document["spec"])
    with pytest.raises(ValidationError, match="misspelt"):
        validator.validate(document["spec"] | {"misspelt": 1})


def test_its_parts_name_each_other_and_dask_takes_its_commands():
    cluster, autoscaler = documents().values()
    name, spec = cluster["metadata"]["name"], cluster["spec"]
    assert autoscaler["spec"]["cluster"] == name
    assert spec["scheduler"]["service"]["selector"]["dask.org/cluster-name"] == name
    for role, program in [("scheduler", dask_scheduler), ("worker", dask_worker)]:
        (container,) = spec[role]["spec"]["containers"]
        assert container["args"][:2] == ["dask", role]
        program.main.make_context(role, container["args"][2:])
