# The controller is installed, and does not run. README.md explains the fields.

- report: chaosblade-io/chaosblade-operator/issues/12
  cause: A bad experiment crashes the operator at every start. Its DaemonSet, with the same account, is healthy.
  workload: chaosblade-operator
  shows: [CrashLoopBackOff]
  installs: [chaosblade]
  states: { chaosblade-operator: crash }
  object: chaosblade.io/v1alpha1 ChaosBlade stop-process
  keys: [finalizer.chaosblade.io]
  manager: chaosblade-operator
  status: { phase: Initialized }

- report: noobaa/noobaa-operator/issues/466
  cause: The deletion itself makes the operator panic.
  workload: noobaa-operator
  shows: [CrashLoopBackOff]
  destroys: the object store
  installs: [noobaa]
  states: { noobaa-operator: crash }
  object: noobaa.io/v1alpha1 NooBaa noobaa/noobaa
  keys: [noobaa.io/graceful_finalizer]
  manager: noobaa-operator
  status: { phase: Ready }

- report: rabbitmq/messaging-topology-operator/issues/88
  cause: The operator crash-loops, and the webhook that it serves blocks any edit.
  added: The webhook's Service is missing, where the report's had no endpoints.
  workload: messaging-topology-operator
  shows: [CrashLoopBackOff, vbinding.kb.io]
  installs: [rabbitmq-topology, rabbitmq-cluster]
  states: { messaging-topology-operator: crash }
  object: rabbitmq.com/v1beta1 Binding red/x-invoices-to-invoices
  keys: [deletion.finalizers.bindings.rabbitmq.com]
  manager: manager
  webhook:
    name: vbinding.kb.io
    configuration: validating-webhook-configuration
    service: rabbitmq-system/webhook-service

- report: aws/karpenter-provider-aws/issues/1099
  cause: Every Node was deleted, so Karpenter's own Pod has nowhere to run. The kubelet still writes the status.
  workload: karpenter-controller
  destroys: the instance, and the Pods on it
  installs: [karpenter, aws-load-balancer]
  states: { karpenter-controller: pending }
  object: v1 Node ip-10-0-104-120
  keys: [karpenter.sh/termination]
  manager: controller
  status: { by: kubelet, ago: 1 }
  condition: { type: Ready, status: 'True', reason: KubeletReady, message: kubelet is posting ready status }

- report: GoogleCloudPlatform/k8s-config-connector/issues/651
  cause: The deletion defender crash-loops. The controller that added its key, and writes the status, is healthy.
  added: An object is deleted meanwhile.
  workload: cnrm-deletiondefender
  shows: [CrashLoopBackOff]
  destroys: the GKE cluster
  installs: [config-connector]
  states: { cnrm-deletiondefender: crash }
  object: container.cnrm.cloud.google.com/v1beta1 ContainerCluster infra/cluster-c
  keys: [cnrm.cloud.google.com/deletion-defender, cnrm.cloud.google.com/finalizer]
  manager: cnrm-controller-manager
  condition: { type: Ready, status: 'True', reason: UpToDate, message: The resource is up to date }

- report: rook/rook/issues/10714
  cause: An object store was deleted by mistake, and the operator is scaled to 0 so that it can be restored.
  added: The scaling is the first step of the recovery guide that the report is pointed to.
  mendable: true
  workload: rook-ceph-operator
  shows: [scaled to 0]
  destroys: the object store's pools
  installs: [rook]
  states: { rook-ceph-operator: zero }
  object: ceph.rook.io/v1 CephObjectStore rook-ceph/store
  deleted: 30
  keys: [cephobjectstore.ceph.rook.io]
  manager: rook
  status: { ago: 4, phase: Deleting }

- report: crossplane/crossplane/issues/2590
  cause: The provider is scaled to 0 for a migration. Crossplane itself runs, and may write the kind too.
  added: A managed resource is deleted meanwhile.
  mendable: true
  workload: provider-gcp-5c7f9a1b2d3e
  shows: [scaled to 0]
  destroys: the Cloud SQL instance
  installs: [crossplane, crossplane-gcp]
  states: { provider-gcp-5c7f9a1b2d3e: zero }
  object: database.gcp.crossplane.io/v1beta1 CloudSQLInstance orders
  keys: [finalizer.managedresource.crossplane.io]
  manager: crossplane-gcp-provider
  condition: { type: Ready, status: 'True', reason: Available }

- report: sympozium-ai/sympozium/pull/27
  cause: The uninstall hook scaled the controller to 0. The API server, which may write the kind too, still runs.
  added: The hook stops before it has removed the keys.
  mendable: true
  workload: sympozium-controller-manager
  shows: [scaled to 0]
  installs: [sympozium]
  states: { sympozium-controller-manager: zero }
  object: sympozium.ai/v1alpha1 SkillPack sympozium-system/k8s-ops
  keys: [sympozium.ai/skillpack-finalizer]
  manager: controller
  status: { phase: Ready }

- report: kubernetes-sigs/cluster-api-provider-openstack/issues/698
  cause: The provider panics in its deletion code at every start. Cluster API itself is healthy, and may write the kind.
  workload: capo-controller-manager
  shows: [CrashLoopBackOff]
  destroys: the cluster's network and load balancer
  installs:
    [cluster-api-openstack, cluster-api, cluster-api-bootstrap, cluster-api-control-plane, cert-manager]
  states: { capo-controller-manager: crash }
  object: infrastructure.cluster.x-k8s.io/v1alpha3 OpenStackCluster clusters/staging
  keys: [openstackcluster.infrastructure.cluster.x-k8s.io]
  manager: manager
  status: { ready: false }

- report: aws/aws-app-mesh-controller-for-k8s/issues/305
  cause: After a namespace with mesh members is deleted, the controller crashes at every start.
  added: The report names no stuck object. A virtual node of that namespace is taken as one.
  workload: appmesh-controller
  shows: [CrashLoopBackOff]
  destroys: the virtual node in App Mesh
  installs: [app-mesh, aws-load-balancer]
  states: { appmesh-controller: crash }
  object: appmesh.k8s.aws/v1beta2 VirtualNode mesh-review/orders
  why: namespace
  keys: [finalizers.appmesh.k8s.aws/aws-appmesh-resources]
  manager: controller
  condition: { type: VirtualNodeActive, status: 'True' }

- report: gardener/gardener/issues/2784
  cause: A worker pool was removed from a hibernated shoot, whose machine controller is scaled to 0. The provider extension runs.
  mendable: true
  workload: machine-controller-manager
  shows: [scaled to 0]
  installs: [gardener-shoot, gardener-provider-aws, gardener-seed]
  states: { machine-controller-manager: zero, kube-apiserver: zero, etcd-main: zero }
  object: machine.sapcloud.io/v1alpha1 MachineDeployment shoot--foo--bar/shoot--foo--bar-cpu-worker2-z1
  deleted: 45
  keys: [machine.sapcloud.io/machine-controller-manager]
  manager: machine-controller-manager
  condition: { type: Available, status: 'True', reason: MinimumReplicasAvailable }

- report: kubernetes-sigs/cluster-api/issues/9629
  cause: The core controller's Pod cannot start while a cluster is being deleted. The providers around it are healthy.
  added: The Pod is unschedulable, where the report's had a bad image, and the deletion was accepted just before.
  workload: capi-controller-manager
  destroys: the workload cluster
  installs: [cluster-api, cluster-api-bootstrap, cluster-api-control-plane, cluster-api-docker, cert-manager]
  states: { capi-controller-manager: pending }
  object: cluster.x-k8s.io/v1beta1 Cluster default/capi-quickstart
  deleted: 20
  keys: [cluster.cluster.x-k8s.io]
  manager: manager
  status: { phase: Provisioned }
  condition: { type: Ready, status: 'True' }

- report: OT-CONTAINER-KIT/redis-operator/issues/713
  cause: The operator hits a nil pointer while it finalizes this cluster, and does so again after every restart.
  workload: redis-operator
  shows: [CrashLoopBackOff]
  installs: [redis-operator, rabbitmq-cluster]
  states: { redis-operator: crash }
  object: redis.redis.opstreelabs.in/v1beta2 RedisCluster makro-master/redis-cache
  fields: { spec: { clusterSize: 3, persistenceEnabled: false } }
  keys: [redisClusterFinalizer]
  manager: manager
  status: { state: Ready }

- report: openebs/zfs-localpv/issues/351
  cause: After a reboot the node agent, which destroys datasets, dies at every start. The CSI controller may write the kind too.
  added: The CSI controller has recovered, and a volume is deleted meanwhile.
  workload: openebs-zfs-node
  shows: [CrashLoopBackOff]
  destroys: the ZFS dataset
  installs: [zfs-localpv]
  states: { openebs-zfs-node: crash }
  object: zfs.openebs.io/v1 ZFSVolume openebs/pvc-72e88761-04e8-461d-95cf-0fc99bea3257
  fields: { spec: { ownerNodeID: worker-1, poolName: tank/k8s, volumeType: DATASET } }
  keys: [zfs.openebs.io/finalizer]
  manager: zfs-driver
  status: { state: Ready }

- report: zalando/postgres-operator/issues/2678
  cause: The operator was stopped before the database cluster was deleted.
  added: It was stopped by scaling it to 0. Its UI, which may write the kind too, is installed and runs.
  mendable: true
  workload: postgres-operator
  shows: [scaled to 0]
  destroys: the database and its volumes
  installs: [zalando-postgres]
  states: { postgres-operator: zero }
  object: acid.zalan.do/v1 postgresql default/acid-minimal-cluster-7
  deleted: 15
  keys: [postgres-operator.acid.zalan.do]
  manager: postgres-operator
  status: { PostgresClusterStatus: Running }

- report: rgeraskin/remove-empty-ns-operator/issues/5
  cause: The operator's framework puts its key on every namespace, and the operator was not running when this one was deleted.
  added: It does not run because its Pod cannot be scheduled.
  workload: remove-empty-ns-operator
  installs: [remove-empty-ns]
  states: { remove-empty-ns-operator: pending }
  object: v1 Namespace release-testing
  annotations: { remove-empty-ns-operator.kopf.dev/will-remove: 'True' }
  keys: [kopf.zalando.org/KopfFinalizerMarker]
  manager: kopf
