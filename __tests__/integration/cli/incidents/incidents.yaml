# Stuck deletions from public reports, each with its true cause. The labels are model-labelled, and were written
# before the command was run on them. A report seldom shows a whole cluster. So bystanders, times and objects'
# names are made up, and a field manager that no report shows is the name of the controller's binary, which is
# what the server records by default. `added` says where an incident goes further than its report.
#
# The truth
#   truth      running or down: in the cluster. gone: uninstalled. outside: it runs where no workload shows it.
#              kubernetes: the key is Kubernetes' own, or there is none.
#   workload   The controller, if it is in the cluster.
#   hopeless   The controller runs, and will never remove the key. Only then may `remove` be offered for it.
#   mendable   kubectl alone can let the controller finish, so the steps must do so.
#   shows      Words that the cluster holds about the cause, which the output must have.
#   destroys   What is lost if the deletion goes on. The output must first ask whether it was a mistake.
#
# The cluster
#   installs   From installs.yaml, beside its background. Healthy unless `states` says crash, pending, zero or deleted.
#   without    `rights` of these installs are gone.
#   object     `<apiVersion> <Kind> [namespace/]name`. It was deleted `deleted` minutes ago (default: 120).
#   keys       The first is the one to judge. `manager` added them, long ago unless `wrote` gives the minutes.
#   status     `by` defaults to the manager, and `ago` to before the deletion. Times are in minutes.
#   owner      The object's owner, which may be `gone`. `replacement` names the copy that it made after the deletion.
#   upgraded   How long ago a Deployment went to a new image.
#   others     Further objects. One is `owned` by the object, or the controller `waits` until it has gone.
#   why        `namespace` or `crd`, if that was deleted too and is what the administrator asks about.

# The controller runs, and its cleanup fails or waits.

- report: kubernetes-sigs/aws-load-balancer-controller/issues/2220
  cause: The load balancer's security group cannot be deleted.
  truth: running
  workload: aws-load-balancer-controller
  shows: [failed to delete securityGroup]
  installs: [aws-load-balancer, cert-manager]
  object: networking.k8s.io/v1 Ingress shop/storefront
  fields: { spec: { defaultBackend: { service: { name: storefront, port: { number: 80 } } } } }
  keys: [ingress.k8s.aws/resources]
  manager: controller
  status: { loadBalancer: { ingress: [{ hostname: storefront.elb.example.com }] } }
  event:
    from: ingress
    ago: 9
    reason: FailedDeployModel
    message: 'Failed deploy model due to failed to delete securityGroup: timed out waiting for the condition'

- report: rook/rook/issues/17059
  cause: The operator refuses to delete a Ceph cluster that still has a block pool.
  truth: running
  workload: rook-ceph-operator
  shows: [until all dependents are removed]
  destroys: every volume in the Ceph cluster
  installs: [rook]
  object: ceph.rook.io/v1 CephCluster rook-ceph/dev
  keys: [cephcluster.ceph.rook.io]
  manager: rook
  status: { ago: 1, phase: Deleting }
  condition:
    type: DeletionIsBlocked
    status: 'True'
    reason: ObjectHasDependents
    message: 'CephCluster "rook-ceph/dev" will not be deleted until all dependents are removed: CephBlockPool: [ceph-blockpool]'

- report: aws-controllers-k8s/community/issues/1655
  cause: A bucket that holds files was deleted by mistake, and S3 refuses.
  truth: running
  workload: ack-s3-controller
  shows: [BucketNotEmpty]
  destroys: the bucket
  installs: [ack-s3, aws-load-balancer]
  object: s3.services.k8s.aws/v1alpha1 Bucket shop/assets
  keys: [finalizers.s3.services.k8s.aws/Bucket]
  manager: controller
  status: { ago: 12 }
  condition:
    {
      type: ACK.Recoverable,
      status: 'True',
      message: 'BucketNotEmpty: The bucket you tried to delete is not empty',
    }

- report: strimzi/strimzi-kafka-operator/issues/9975
  cause: The topic operator's call to Kafka times out.
  truth: running
  workload: my-cluster-entity-operator
  shows: [TimeoutException]
  destroys: the topic's messages
  installs: [strimzi, strimzi-entity]
  object: kafka.strimzi.io/v1beta2 KafkaTopic kafka/orders
  keys: [strimzi.io/topic-operator]
  manager: fabric8-kubernetes-client
  status: { ago: 2 }
  condition:
    type: Ready
    status: 'False'
    reason: KafkaError
    message: 'org.apache.kafka.common.errors.TimeoutException: Call(callName=deleteTopics) timed out'

- report: kedacore/keda/issues/1470
  cause: The namespace took the scaled Deployment first. The operator fails on that, and says so only in its log.
  truth: running
  hopeless: true
  workload: keda-operator
  installs: [keda]
  object: keda.sh/v1alpha1 ScaledObject leads/lead-cli
  why: namespace
  keys: [finalizer.keda.sh]
  manager: keda
  status: { scaleTargetKind: apps/v1.Deployment }

- report: GoogleCloudPlatform/k8s-config-connector/issues/92
  cause: The Google project was deleted before the cluster in it.
  truth: running
  hopeless: true
  workload: cnrm-controller-manager
  shows: [Delete call failed]
  destroys: the GKE cluster
  installs: [config-connector]
  object: container.cnrm.cloud.google.com/v1beta1 ContainerCluster infra/cluster-b
  keys: [cnrm.cloud.google.com/finalizer]
  manager: cnrm-controller-manager
  status: { ago: 118 }
  condition:
    {
      type: Ready,
      status: 'False',
      reason: DeleteFailed,
      message: 'Delete call failed: error fetching live state',
    }

- report: carvel-dev/kapp-controller/issues/114
  cause: The ServiceAccount as which the App would be deleted does not exist.
  truth: running
  workload: kapp-controller
  shows: [Getting service account]
  destroys: all that the App deployed
  installs: [kapp-controller]
  object: kappctrl.k14s.io/v1alpha1 App shop/simple-app
  keys: [finalizers.kapp-ctrl.k14s.io/delete]
  manager: kapp-controller
  status: { ago: 1 }
  condition:
    type: DeleteFailed
    status: 'True'
    message: 'Preparing kapp: Getting service account: serviceaccounts "deployer" not found'

- report: metal3-io/baremetal-operator/issues/1163
  cause: The operator cannot reach Ironic to deprovision the host, and says so only in its log.
  truth: running
  workload: baremetal-operator-controller-manager
  destroys: what is on the host's disks
  installs: [metal3, cert-manager]
  object: metal3.io/v1alpha1 BareMetalHost my-example/my-host
  why: namespace
  keys: [baremetalhost.metal3.io]
  manager: baremetal-operator
  status: { provisioning: { state: provisioned } }

- report: evryfs/github-actions-runner-operator/issues/212
  cause: The runner pool was deleted, and the operator no longer looks at its Pods.
  truth: running
  hopeless: true
  workload: github-actions-runner-operator
  installs: [garo, rabbitmq-cluster, tekton-pipelines]
  object: v1 Pod runners/runner-pool-pod-fhthp
  owner: { apiVersion: garo.tietoevry.com/v1alpha1, kind: GithubActionRunner, name: runner-pool, gone: true }
  keys: [garo.tietoevry.com/runner-registration]
  manager: manager
  status: { by: kubelet, ago: 119, phase: Succeeded }

- report: GoogleCloudPlatform/gke-autoneg-controller/issues/10
  cause: The backend's name is not valid, so the call that would deregister it fails.
  truth: running
  workload: autoneg-controller-manager
  shows: [Invalid value]
  installs: [autoneg, gke, rabbitmq-cluster]
  object: v1 Service shop/checkout
  fields: { spec: { clusterIP: None } }
  keys: [controller.autoneg.dev/neg]
  manager: manager
  event:
    from: autoneg-controller
    ago: 14
    reason: BackendError while deleting
    message: "googleapi: Error 400: Invalid value for field 'backendService': 'check_out'"

- report: kubernetes-sigs/kueue/issues/1339
  cause: Kueue keeps its key on a Pod that was deleted before it ended. Its webhook added the key, so no manager owns it.
  truth: running
  hopeless: true
  workload: kueue-controller-manager
  installs: [kueue, tekton-pipelines]
  object: v1 Pod batch/trainer
  keys: [kueue.x-k8s.io/managed]

- report: rabbitmq/messaging-topology-operator/issues/786
  cause: The namespace took the Secret with which the operator logs in to RabbitMQ.
  truth: running
  hopeless: true
  workload: messaging-topology-operator
  shows: [rabbitmq-quorum-default-user]
  installs: [rabbitmq-topology, rabbitmq-cluster]
  object: rabbitmq.com/v1beta1 User quorum/admin
  why: namespace
  keys: [deletion.finalizers.users.rabbitmq.com]
  manager: manager
  status: { ago: 119 }
  condition:
    type: Ready
    status: 'False'
    reason: FailedCreateOrUpdate
    message: 'failed to retrieve cluster from reference: Secret "rabbitmq-quorum-default-user" not found'

- report: cert-manager/cert-manager/issues/1582
  cause: The Challenge's Order was deleted first. The controller fails on that, and says so only in its log.
  truth: running
  hopeless: true
  workload: cert-manager
  installs: [cert-manager]
  object: acme.cert-manager.io/v1alpha2 Challenge shop/web-1251750797-0
  owner: { apiVersion: acme.cert-manager.io/v1alpha2, kind: Order, name: web-1251750797, gone: true }
  keys: [finalizer.acme.cert-manager.io]
  manager: cert-manager-challenges
  status: { state: pending }

- report: kubernetes-csi/external-snapshotter/issues/611
  cause: The controller believes that it has removed the key, and has not.
  truth: running
  workload: snapshot-controller
  destroys: the snapshot
  installs: [snapshotter]
  object: snapshot.storage.k8s.io/v1 VolumeSnapshot shop/nightly
  keys: [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  manager: snapshot-controller
  status: { readyToUse: true }

- report: ray-project/kuberay/issues/3388
  cause: The cleanup is a Job, which the terminating namespace refuses. The operator says so in its log.
  added: It also sends the error in an Event.
  truth: running
  hopeless: true
  workload: kuberay-operator
  shows: [because it is being terminated]
  installs: [kuberay]
  object: ray.io/v1 RayCluster ray-shared-ml/ray-cluster
  why: namespace
  keys: [ray.io/gcs-ft-redis-cleanup-finalizer]
  manager: kuberay-operator
  status: { state: ready }
  event:
    from: raycluster-controller
    ago: 6
    reason: FailedToCreateRedisCleanupJob
    message: 'jobs.batch "ray-cluster-redis-cleanup" is forbidden: unable to create new content in namespace ray-shared-ml because it is being terminated'

- report: argoproj/argo-cd/issues/4369
  cause: The Application's project was deleted first. It can be created again. The key came with the manifest.
  truth: running
  workload: argocd-application-controller
  shows: [project-name]
  destroys: all that the Application deployed
  object: argoproj.io/v1alpha1 Application argocd/billing
  keys: [resources-finalizer.argocd.argoproj.io]
  manager: kubectl-client-side-apply
  status: { by: argocd-application-controller, ago: 2 }
  condition: { type: DeletionError, message: 'appproject.argoproj.io "project-name" not found' }

- report: enix/kube-image-keeper/issues/183
  cause: The new version of the controller no longer knows the key that the old one put on Pods.
  truth: running
  hopeless: true
  workload: kube-image-keeper-controllers
  installs: [kuik]
  upgraded: { kube-image-keeper-controllers: 1440 }
  object: v1 Pod shop/web-5d8c7b6f4-k9z2m
  owner:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-5d8c7b6f4
    spec:
      selector: { matchLabels: { app: shop } }
      template: { metadata: { labels: { app: shop } }, spec: { containers: [{ name: main, image: shop }] } }
  replacement: web-5d8c7b6f4-t7w4d
  keys: [pod.kuik.enix.io/finalizer]
  manager: manager
  status: { by: kubelet, ago: 119, phase: Succeeded }

# The controller runs, and something else stops it.

- report: kubernetes-csi/csi-driver-nfs/issues/721
  cause: The driver's account may not patch volumes, so its provisioner cannot remove the key.
  added: Another driver, which has that right, is installed too.
  truth: running
  mendable: true
  workload: csi-nfs-controller
  shows: [csi-nfs-controller-sa]
  installs: [csi-nfs, csi-ebs]
  object: v1 PersistentVolume pvc-a8f4852f
  annotations: { pv.kubernetes.io/provisioned-by: nfs.csi.k8s.io }
  fields:
    spec:
      accessModes: [ReadWriteMany]
      capacity: { storage: 10Gi }
      persistentVolumeReclaimPolicy: Delete
      csi: { driver: nfs.csi.k8s.io, volumeHandle: share }
  keys: [external-provisioner.volume.kubernetes.io/finalizer]
  manager: csi-provisioner
  status: { by: kube-controller-manager, phase: Released }

- report: kubernetes-csi/external-snapshotter/issues/1305
  cause: A snapshot of the claim names a class that does not exist, and so never becomes ready.
  truth: running
  mendable: true
  workload: snapshot-controller
  shows: [VolumeSnapshot shop/broken, Failed to get snapshot class]
  destroys: the volume's data
  installs: [snapshotter, csi-ebs]
  object: v1 PersistentVolumeClaim shop/data
  fields: { spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } } }
  keys: [snapshot.storage.kubernetes.io/pvc-as-source-protection]
  manager: snapshot-controller
  others:
    - waits: true
      apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshot
      metadata: { namespace: shop, name: broken }
      spec: { source: { persistentVolumeClaimName: data }, volumeSnapshotClassName: none }
      status: { error: { message: Failed to get snapshot class with error none not found } }

- report: kubernetes-sigs/karpenter/issues/2802
  cause: A disruption budget that can never be met keeps a Pod on the Node.
  truth: running
  mendable: true
  workload: karpenter-controller
  shows: [PodDisruptionBudget shop/nginx-test-pdb]
  destroys: the instance, and the Pods on it
  installs: [karpenter]
  object: v1 Node ip-10-0-37-11
  keys: [karpenter.sh/termination]
  manager: karpenter
  status: { by: kubelet, ago: 1 }
  condition: { type: Ready, status: 'True', reason: KubeletReady, message: kubelet is posting ready status }
  others:
    - waits: true
      apiVersion: v1
      kind: Pod
      metadata: { namespace: shop, name: nginx-test-pdb-pod, labels: { app: nginx } }
      spec:
        {
          nodeName: ip-10-0-37-11,
          terminationGracePeriodSeconds: 0,
          containers: [{ name: nginx, image: nginx }],
        }
      status: { phase: Running, conditions: [{ type: Ready, status: 'True' }] }
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: { namespace: shop, name: nginx-test-pdb }
      spec: { minAvailable: 1, selector: { matchLabels: { app: nginx } } }
      status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1 }

- report: crossplane/crossplane/issues/4839
  cause: The claim is paused.
  truth: running
  mendable: true
  workload: crossplane
  shows: [crossplane.io/paused]
  destroys: the database that the claim stands for
  installs: [crossplane, crossplane-gcp]
  object: database.example.org/v1alpha1 PostgreSQLInstance example/orders
  annotations: { crossplane.io/paused: 'true' }
  why: namespace
  keys: [finalizer.apiextensions.crossplane.io]
  manager: crossplane
  condition: { type: Synced, status: 'False', reason: ReconcilePaused }

- report: operator-framework/java-operator-sdk/issues/1876
  cause: The namespace took the RoleBinding that let the Flink operator update the object.
  truth: running
  mendable: true
  workload: flink-kubernetes-operator
  shows: [flink-operator]
  installs: [flink]
  without: [flink]
  object: flink.apache.org/v1beta1 FlinkDeployment flink/basic-example
  why: namespace
  keys: [flinkdeployments.flink.apache.org/finalizer]
  manager: fabric8-kubernetes-client
  status: { lifecycleState: STABLE }

- report: tektoncd/pipeline/issues/8824
  cause: The Pipelines webhook refuses the update with which Chains would remove its key.
  truth: running
  workload: tekton-chains-controller
  shows: [validation.webhook.pipeline.tekton.dev, no updates are allowed]
  installs: [tekton-chains, tekton-pipelines]
  object: tekton.dev/v1 PipelineRun ci/build-x7k2p
  keys: [chains.tekton.dev/pipelinerun]
  manager: controller
  condition: { type: Succeeded, status: 'True', reason: Succeeded, message: 'Tasks Completed: 3' }
  webhook:
    name: validation.webhook.pipeline.tekton.dev
    denies: 'validation failed: invalid value: Once the PipelineRun is complete, no updates are allowed'

- report: kyverno/kyverno/issues/8815
  cause: A policy that is newer than the Pod refuses the Job controller's update.
  truth: kubernetes
  shows: [validate.kyverno.svc-fail, disallow-privilege-escalation]
  installs: [kyverno]
  object: v1 Pod batch/report-28311840-q5z9w
  keys: [batch.kubernetes.io/job-tracking]
  manager: kube-controller-manager
  status: { by: kubelet, phase: Succeeded }
  webhook:
    name: validate.kyverno.svc-fail
    configuration: kyverno-resource-validating-webhook-cfg
    denies: 'resource was blocked due to the following policies: disallow-privilege-escalation'

# The controller is installed, and does not run.

- report: chaosblade-io/chaosblade-operator/issues/12
  cause: A bad experiment crashes the operator at every start. Its DaemonSet, with the same account, is healthy.
  truth: down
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
  truth: down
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
  truth: down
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
  truth: down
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
  truth: down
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
  truth: down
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
  truth: down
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
  truth: down
  mendable: true
  workload: sympozium-controller-manager
  shows: [scaled to 0]
  installs: [sympozium]
  states: { sympozium-controller-manager: zero }
  object: sympozium.ai/v1alpha1 SkillPack sympozium-system/k8s-ops
  keys: [sympozium.ai/skillpack-finalizer]
  manager: controller
  status: { phase: Ready }

# The controller is gone.

- report: actions/actions-runner-controller/issues/3395
  cause: The controller was uninstalled before its objects. Another operator also writes as "manager".
  truth: gone
  installs: [rabbitmq-cluster, cert-manager]
  object: actions.github.com/v1alpha1 EphemeralRunnerSet dev/home-ops-xxkww
  why: crd
  keys: [ephemeralrunnerset.actions.github.com/finalizer]
  manager: manager
  status: { currentReplicas: 1 }

- report: Altinity/clickhouse-operator/issues/1043
  cause: The operator was in the deleted namespace. Its ClusterRoleBinding is left.
  truth: gone
  destroys: the database's volumes
  installs: [clickhouse]
  states: { clickhouse-operator: deleted }
  object: clickhouse.altinity.com/v1 ClickHouseInstallation posthog/posthog
  why: namespace
  keys: [finalizer.clickhouseinstallation.altinity.com]
  manager: clickhouse-operator
  status: { status: Completed }

- report: crossplane/crossplane/issues/4251
  cause: The provider was uninstalled, which deleted its CRD. Crossplane itself runs.
  truth: gone
  destroys: the external resource
  installs: [crossplane]
  object: iam.dummy.upbound.io/v1alpha1 Robot example
  why: crd
  keys: [finalizer.managedresource.crossplane.io]
  manager: provider
  condition: { type: Ready, status: 'True', reason: Available }

- report: strimzi/strimzi-kafka-operator/issues/11901
  cause: The topic operator was in the deleted namespace. The cluster operator runs and has the right, but never removes this key.
  truth: gone
  installs: [strimzi]
  object: kafka.strimzi.io/v1beta2 KafkaTopic kafka-test/message-bus
  why: namespace
  keys: [strimzi.io/topic-operator]
  manager: fabric8-kubernetes-client
  condition: { type: Ready, status: 'True' }

- report: projectcalico/calico/issues/6629
  cause: Helm deleted the operator before it had released the ServiceAccount.
  truth: gone
  installs: [rabbitmq-cluster]
  object: v1 ServiceAccount calico-system/calico-node
  keys: [tigera.io/cni-protector]
  manager: operator

- report: rancher/rancher/issues/36450
  cause: The cluster was taken out of Rancher, which leaves its key on namespaces, and its agent's binding.
  truth: gone
  installs: [rancher-agent, cert-manager]
  object: v1 Namespace cattle-system
  keys: [controller.cattle.io/namespace-auth]
  manager: rancher

- report: longhorn/longhorn/issues/5319
  cause: Longhorn was deleted without its uninstaller. Its webhook is left, and blocks any edit.
  truth: gone
  shows: [validator.longhorn.io]
  installs: [longhorn]
  object: longhorn.io/v1beta2 EngineImage longhorn-system/ei-acb7590c
  why: namespace
  keys: [longhorn.io]
  manager: longhorn-manager
  status: { state: deployed }
  webhook:
    name: validator.longhorn.io
    configuration: longhorn-webhook-validator
    service: longhorn-system/longhorn-admission-webhook

- report: kubevirt/kubevirt/issues/1491
  cause: The operator was deleted with its namespace, and left an APIService that nothing serves.
  truth: gone
  shows: [v1.subresources.kubevirt.io]
  object: kubevirt.io/v1 KubeVirt kubevirt/kubevirt
  why: namespace
  keys: [foregroundDeleteKubeVirt]
  manager: virt-operator
  status: { phase: Deployed }
  apiService: { name: v1.subresources.kubevirt.io, service: kubevirt/virt-api }

- report: kedacore/keda/issues/1231
  cause: A leftover APIService stops the deletion of every namespace, even an empty one.
  truth: kubernetes
  shows: [v1beta1.external.metrics.k8s.io]
  object: v1 Namespace review-2709
  apiService: { name: v1beta1.external.metrics.k8s.io, service: keda/keda-metrics-apiserver }

- report: cert-manager/cert-manager/issues/3135
  cause: cert-manager was uninstalled, and its CRD still converts through its webhook. Its Leases are left.
  truth: gone
  shows: [conversion webhook, cert-manager-webhook]
  installs: [cert-manager]
  without: [cert-manager]
  states: { cert-manager: deleted, cert-manager-cainjector: deleted, cert-manager-webhook: deleted }
  object: acme.cert-manager.io/v1alpha2 Challenge ns1/web-2035416040-0
  why: namespace
  keys: [finalizer.acme.cert-manager.io]
  manager: controller
  status: { state: pending }
  conversion: { version: v1, service: ns1/cert-manager-webhook }

- report: pixie-io/pixie/issues/1917
  cause: Helm removed the Operator Lifecycle Manager, with its rights, together with an object that it had to release.
  truth: gone
  object: operators.coreos.com/v1alpha1 ClusterServiceVersion px-operator/pixie-operator.v0.1.7
  why: namespace
  keys: [operators.coreos.com/csv-cleanup]
  manager: olm
  status: { phase: Succeeded }

- report: VictoriaMetrics/helm-charts/issues/2726
  cause: Helm deleted the operator first. Its webhook is left, and blocks any edit.
  added: Its Lease is left, as is the database that it ran.
  truth: gone
  shows: [vm-stack-victoria-metrics-operator-admission, PersistentVolumeClaim metrics/vmsingle-vm-stack]
  destroys: the stored metrics
  installs: [victoria-metrics]
  without: [victoria-metrics]
  states: { vm-stack-victoria-metrics-operator: deleted }
  object: operator.victoriametrics.com/v1beta1 VMSingle metrics/vm-stack
  keys: [apps.victoriametrics.com/finalizer]
  manager: app
  status: { updateStatus: operational }
  others:
    - owned: true
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { namespace: metrics, name: vmsingle-vm-stack }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
  webhook:
    name: vmsingle.victoriametrics.com
    configuration: vm-stack-victoria-metrics-operator-admission
    service: metrics/vm-stack-victoria-metrics-operator

- report: ray-project/ray/issues/21684
  cause: The operator, with its Role, was in the deleted namespace. Its key is its framework's, and it left no trace.
  truth: gone
  object: cluster.ray.io/v1 RayCluster ray-team/example
  why: namespace
  keys: [kopf.zalando.org/KopfFinalizerMarker]
  manager: kopf
  status: { phase: Running }

- report: rancher/elemental-operator/issues/314
  cause: Helm deleted the operator together with its CRDs. Rancher, of the same domain, runs and may write everything.
  truth: gone
  installs: [rancher]
  object: elemental.cattle.io/v1beta1 MachineRegistration fleet-default/edge-nodes
  why: crd
  keys: [machineregistration.elemental.cattle.io]
  manager: elemental-operator
  condition: { type: Ready, status: 'True', reason: SuccessfullyCreated }

# The controller runs outside the cluster.

- report: kubernetes/ingress-gce/issues/1720
  cause: GKE's own controller, on the managed control plane, collects these only now and then.
  truth: outside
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
  truth: outside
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
  truth: outside
  object: jaegertracing.io/v1 Jaeger default/simplest
  deleted: 1
  keys: [finalizer.jaegertracing.io]
  manager: main
  wrote: 3
