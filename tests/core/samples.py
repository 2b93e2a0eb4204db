"""Random hosts and demands: small, and drawn from few values, so that they often contend."""

from random import Random

GI = 1024
HOSTS = ["n1", "n2", "n3"]
ROLES = ["ads", "ads/web", "ops"]
FUNCTIONS = {"gzip": {"where": {"labels": {"make": ["a"]}}}, "aes": {}}
TYPES = {"licence": {}, "serial": {"kind": "set"}}


class Samples(Random):
    def chance(self, probability):
        return self.random() < probability

    def one(self, *values):
        return self.choice(values)

    def some(self, probability, **fields):
        """Each of the fields, with that probability."""
        return {name: value for name, value in fields.items() if self.chance(probability)}

    def host(self, name):
        resources = {"cpu": self._cpu(), "memory": self.one(8, 16) * GI}
        resources |= self.some(0.3, ports="[1-4,8-9]", serial=["a", "b", "c"], disk=100)
        children = []
        if self.chance(0.3):
            resources |= {"gpu": self.one(1, 2, 3), "gpu_memory": self.one(16, 40) * GI}
        elif self.chance(0.8):
            children += [self._gpu(f"gpu{at}") for at in range(self.one(1, 2, 3))]
        if self.chance(0.3):
            sockets = [{"name": f"s{at}", "resources": {"cpu": self._cpu()}, "labels": {"numa": at}} for at in "01"]
            sockets[0]["children"], children = children[:1], children[1:] + sockets
        children += [self._card(f"card{at}") for at in range(self.one(0, 0, 1, 1, 2))]
        tags = {"labels": self.some(0.9, rack=self.one("r1", "r2")), "traits": self.one([], ["fast"])}
        return {"name": name, "resources": resources, "children": children, **tags, **self._reserved(0.25, {"cpu": 2})}

    def shared(self, name):
        where = self.one({}, {"labels": {"rack": ["r1"]}}, {"traits": ["fast"]})
        resources = self.one({"licence": 3}, {"disk": 150}, {"licence": 2, "disk": 80})
        return {"name": name, "resources": resources, "shared_with": where}

    def needs(self):
        resources = self.some(0.45, cpu=self.one(0.5, 1, 2, 3, 4), memory=self.one(2, 6) * GI)
        resources |= self.some(0.06, licence=self.one(1, 2), disk=self.one(40, 70), vgpu=self.one(1, 2), fpga=1)
        resources |= self.some(0.06, ports=self.one(1, 3, "[2-3]", "[8-8]"), serial=self.one(1, 2, ["b"]))
        resources |= self._gpu_ask() if self.chance(0.4) else {}
        needs = {"resources": resources}
        if self.chance(0.4):
            needs["groups"] = [self._group() for _ in range(self.one(1, 1, 2, 2, 3))]
            needs |= self.some(0.25, isolate=True, align=["numa"])
        where = self.one({"traits": ["fast"]}, {"without": ["fast"]}, {"labels": {"rack": ["r1"]}})
        return needs | self.some(0.12, where=where)

    def gang(self):
        return {"count": self.one(2, 2, 3)} | self.some(0.3, colocate="rack", max_per_host=self.one(1, 2))

    def _cpu(self):
        bounds = self.some(0.3, reserved=1, ratio=2, min=1, max=3, step=self.one(1, 2))
        return {"total": self.one(4, 8), **bounds} if self.chance(0.4) else self.one(4, 8)

    def _gpu(self, name):
        resources = {"gpu": 1, "gpu_memory": self.one(16, 40) * GI}
        labels = self.some(0.85, model=self.one("T4", "A100"), numa=self.one("0", "1"))
        parts = self.one([{"vgpu": 4}], [{"vgpu": 1}, {"vgpu": 2}]) if self.chance(0.25) else []
        children = [{"name": f"part{at}", "resources": part} for at, part in enumerate(parts)]
        gpu = {"name": name, "resources": resources, "labels": labels, "children": children}
        return gpu | self.some(0.05, healthy=False) | self._reserved(0.1, resources)

    def _card(self, name):
        regions = [
            {"name": f"region{at}", "resources": {"fpga_region": 1}, "labels": {"make": self.one("a", "b")}}
            | self.some(0.4, function=self.one("gzip", "aes", "fixed"))
            | self._reserved(0.05, {"fpga_region": 1})
            for at in range(self.one(1, 2))
        ]
        return {"name": name, "resources": {"fpga": 1}, "labels": {"numa": self.one("0", "1")}, "children": regions}

    def _reserved(self, probability, resources):
        return self.some(probability, reservations=[{"role": self.choice(ROLES), "resources": resources}])

    def _gpu_ask(self):
        return self.one(
            {"gpu": 1}, {"gpu": 1}, {"gpu": 2}, {"gpu": 0.5}, {"gpu": 0.3}, {"gpu": 0.7}, {"gpu_memory": 10 * GI},
            {"gpu": 1, "gpu_memory": 20 * GI}, {"gpu": 0.25, "gpu_memory": 12 * GI}, {"gpu": 0.5, "gpu_memory": 0},
        )  # fmt: skip

    def _group(self):
        if self.chance(0.25):
            resources = self.one({"fpga_region": 1}, {"fpga_region": 1}, {"fpga_region": 0.5}, {"fpga": 1})
            is_share = resources == {"fpga_region": 0.5}
            return {"resources": resources} | self.some(is_share or 0.6, function=self.one("gzip", "aes", "fixed"))
        other = self.one({"cpu": 2}, {"cpu": 3}, {"cpu": 1, "memory": 2 * GI}, {"vgpu": 1}, {"disk": 60})
        group = {"resources": self._gpu_ask() if self.chance(0.6) else other}
        where = {"labels": self.one({"model": ["T4"]}, {"model": ["T4", "A100"]}, {"numa": ["0"]})}
        return group | self.some(0.2, where=where) | self.some(0.2 * (group["resources"] != {"gpu": 2}), count=2)
