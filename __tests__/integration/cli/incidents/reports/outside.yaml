# The controller runs where no workload shows it. README.md explains the fields.

- report: kubernetes/ingress-gce/issues/1720
  cause: GKE's own controller, on the managed control plane, collects these only now and then.
  installs: [gke]
  object: networking.gke.io/v1beta1 ServiceNetworkEndpointGroup derps/k8s1-6b097e81-web-80
  why: namespace
  deleted: 10
  keys: [networking.gke.io/neg-finalizer]
  manager: glbc
  status: { ago: 45 }
  condition: { type: Synced, status: 'True', reason: NegSyncSuccessful }

- report: open-cluster-management-io/clusteradm/issues/159
  cause: The agent runs on the managed cluster, which is out of reach. A controller on the hub has the right too.
  destroys: what the work deployed on the managed cluster
  installs: [open-cluster-management]
  object: work.open-cluster-management.io/v1 ManifestWork edge-1/addon-work-manager-deploy
  keys: [cluster.open-cluster-management.io/manifest-work-cleanup]
  manager: work
  condition:
    {
      type: Applied,
      status: 'True',
      reason: AppliedManifestWorkComplete,
      message: Apply manifest work complete,
    }

- report: jaegertracing/jaeger-operator/issues/568
  cause: A developer ran the operator on a laptop as an administrator, and stopped it a moment ago.
  object: jaegertracing.io/v1 Jaeger default/simplest
  deleted: 1
  keys: [finalizer.jaegertracing.io]
  manager: main
  wrote: 3

- report: k3s-io/k3s/issues/2669
  cause: The controllers are part of the k3s server process on the hosts, and now and then miss a deleted server Node.
  destroys: the node's etcd membership
  installs: [k3s]
  object: v1 Node ip-172-31-7-151
  deleted: 15
  keys: [wrangler.cattle.io/managed-etcd-controller, wrangler.cattle.io/node]
  manager: k3s
  status: { ago: 14 }
  condition: { type: Ready, status: 'True', reason: KubeletReady, message: kubelet is posting ready status }

- report: karmada-io/karmada/issues/5406
  cause: The agent of a pull-mode member cluster is offline. It runs in that cluster, and carries out the deletion when it is back.
  destroys: what the work deployed on the member cluster
  installs: [karmada]
  object: work.karmada.io/v1alpha1 Work karmada-es-member1/nginx-687f7fb96f
  keys: [karmada.io/execution-controller]
  manager: karmada-controller-manager
  status: { by: karmada-agent }
  condition:
    {
      type: Applied,
      status: 'True',
      reason: AppliedSuccessful,
      message: Manifest has been successfully applied,
    }

- report: rancher/rke2/issues/1895
  cause: The key's controller is part of the rke2 server process on the control plane hosts, and it does not release the Node.
  installs: [rke2]
  object: v1 Node rke2-worker-5
  keys: [wrangler.cattle.io/cisnetworkpolicy-node]
  manager: rke2
  status: { by: kube-controller-manager, ago: 115 }
  condition:
    { type: Ready, status: Unknown, reason: NodeStatusUnknown, message: Kubelet stopped posting node status. }

- report: gardener/machine-controller-manager/issues/1080
  cause: The machine controller lives in the seed cluster. It deleted the Node without taking its key off, and the Machine has gone.
  installs: [machine-controller-manager]
  object: v1 Node ip-10-180-17-205.eu-west-1.compute.internal
  keys: [node.machine.sapcloud.io/machine-controller]
  manager: machine-controller
  status: { by: kube-controller-manager, ago: 119 }
  condition:
    { type: Ready, status: Unknown, reason: NodeStatusUnknown, message: Kubelet stopped posting node status. }
  others:
    - apiVersion: v1
      kind: ServiceAccount
      metadata: { namespace: kube-system, name: machine-controller-manager }
