# What `allotter kubernetes` may do. It can read no Secret, and can delete a pod only by evicting it.
apiVersion: v1
kind: ServiceAccount
metadata: {name: allotter, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: allotter}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, deviceclasses], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: allotter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allotter}
subjects: [{kind: ServiceAccount, name: allotter, namespace: kube-system}]
---
# Made here, because permission to create a Lease cannot be confined to one name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: allotter, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: allotter, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [allotter], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: allotter, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: allotter}
subjects: [{kind: ServiceAccount, name: allotter, namespace: kube-system}]
