from prometheus_client import Counter, Gauge

LEADING = Gauge("allotter_kubernetes_leading", "1 while this replica holds the lease.")
BINDINGS = Counter("allotter_kubernetes_bindings", "Pods bound.")
GRANTS_RETURNED = Counter("allotter_kubernetes_grants_returned", "Grants that failed the check before binding.")
EVICTIONS = Counter("allotter_kubernetes_evictions", "Evictions, by whether they were allowed.", ["outcome"])
