"""Small Kubernetes objects."""


def thing(kind, name, namespace=None, labels=None, **parts):
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": labels}, **parts}


def node(name="n", labels=None, **allocatable):
    return thing("Node", name, labels=labels, status={"allocatable": allocatable})


def pod(name, on="n", namespace=None, labels=None, **requests):
    containers = [{"name": "main", "resources": {"requests": requests}}]
    return thing("Pod", name, namespace, labels, spec={"nodeName": on, "containers": containers})


def gpus(count):
    return {"nvidia.com/gpu": str(count)}


def gpu_labels(**labels):
    return {f"nvidia.com/gpu.{name.replace('_', '-')}": str(value) for name, value in labels.items()}
