# The controller runs in the cluster. Its cleanup fails or waits, or something else stops it. README.md explains the fields.

- report: kubernetes-sigs/aws-load-balancer-controller/issues/2220
  cause: The load balancer's security group cannot be deleted.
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
  hopeless: true
  workload: github-actions-runner-operator
  installs: [garo, rabbitmq-cluster, tekton-pipelines]
  object: v1 Pod runners/runner-pool-pod-fhthp
  owner: { apiVersion: garo.tietoevry.com/v1alpha1, kind: GithubActionRunner, name: runner-pool }
  keys: [garo.tietoevry.com/runner-registration]
  manager: manager
  status: { by: kubelet, ago: 119, phase: Succeeded }

- report: GoogleCloudPlatform/gke-autoneg-controller/issues/10
  cause: The backend's name is not valid, so the call that would deregister it fails.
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
  hopeless: true
  workload: kueue-controller-manager
  installs: [kueue, tekton-pipelines]
  object: v1 Pod batch/trainer
  keys: [kueue.x-k8s.io/managed]

- report: rabbitmq/messaging-topology-operator/issues/786
  cause: The namespace took the Secret with which the operator logs in to RabbitMQ.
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
  hopeless: true
  workload: cert-manager
  installs: [cert-manager]
  object: acme.cert-manager.io/v1alpha2 Challenge shop/web-1251750797-0
  owner: { apiVersion: acme.cert-manager.io/v1alpha2, kind: Order, name: web-1251750797 }
  keys: [finalizer.acme.cert-manager.io]
  manager: cert-manager-challenges
  status: { state: pending }

- report: kubernetes-csi/external-snapshotter/issues/611
  cause: The controller believes that it has removed the key, and has not.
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
  hopeless: true
  workload: kube-image-keeper-controllers
  installs: [kuik]
  object: v1 Pod shop/web-5d8c7b6f4-k9z2m
  keys: [pod.kuik.enix.io/finalizer]
  manager: manager
  status: { by: kubelet, ago: 119, phase: Succeeded }

- report: kubernetes-csi/csi-driver-nfs/issues/721
  cause: The driver's account may not patch volumes, so its provisioner cannot remove the key.
  added: Another driver, which has that right, is installed too.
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

- report: Azure/azure-service-operator/issues/5009
  cause: The storage account went first, and Azure now answers 403 when asked to delete a role assignment on it.
  workload: azureserviceoperator-controller-manager
  shows: [AuthorizationFailed]
  installs: [azure-service-operator, cluster-api, cert-manager]
  object: authorization.azure.com/v1api20220401 RoleAssignment clusters/backup-writer
  keys: [serviceoperator.azure.com/finalizer]
  manager: aso-controller
  status: { ago: 117 }
  condition:
    type: Ready
    status: 'False'
    severity: Warning
    reason: AuthorizationFailed
    message: 'RESPONSE 403: 403 Forbidden ERROR CODE: AuthorizationFailed'

- report: kubernetes/cloud-provider-openstack/issues/2036
  cause: The Octavia load balancer is in an error state, and the cloud controller deletes only active ones.
  workload: openstack-cloud-controller-manager
  shows: [is not ACTIVE]
  destroys: the load balancer and its address
  installs: [cloud-provider-openstack]
  object: v1 Service shop/udp-lb
  fields: { spec: { type: LoadBalancer, ports: [{ port: 8082, protocol: UDP }] } }
  keys: [service.kubernetes.io/load-balancer-cleanup]
  manager: openstack-cloud-controller-manager
  status: { loadBalancer: { ingress: [{ ip: 203.0.113.17 }] } }
  event:
    from: service-controller
    ago: 4
    reason: SyncLoadBalancerFailed
    message: 'Error syncing load balancer: failed to delete load balancer: load balancer 9476c89a is not ACTIVE, current provisioning status: ERROR'

- report: chaos-mesh/chaos-mesh/issues/4530
  cause: The target Pod was replaced in mid-injection, so the experiment never gets as far as recovering.
  workload: chaos-controller-manager
  shows: [Failed to apply chaos]
  installs: [chaos-mesh]
  object: chaos-mesh.org/v1alpha1 HTTPChaos shop/abort-checkout
  keys: [chaos-mesh/records]
  manager: chaos-controller-manager
  status: { ago: 7, experiment: { desiredPhase: Stop } }
  condition: { type: AllRecovered, status: 'False' }
  event:
    from: records
    ago: 7
    reason: Failed
    message: 'Failed to apply chaos: PodHttpChaos.chaos-mesh.org "web-5c4d5c544b-6mmbt" not found'

- report: kubeovn/kube-ovn/issues/4243
  cause: A leftover IP object still counts as an address in use. The controller says so only in its log.
  workload: kube-ovn-controller
  installs: [kube-ovn]
  object: kubeovn.io/v1 Subnet attach-subnet
  deleted: 25
  keys: [kube-ovn-controller]
  manager: kube-ovn-controller
  status: { ago: 40, v4usingIPs: 1, v4availableIPs: 252 }
  condition: { type: Ready, status: 'True', reason: ResetLogicalSwitchAclSuccess }

- report: knative-extensions/eventing-kafka-broker/issues/2893
  cause: Finalizing first applies the data plane again, which the terminating namespace refuses.
  added: The error is in an Event, as Knative's reconcilers send one for each failure.
  hopeless: true
  workload: kafka-controller
  shows: [unable to apply dataplane manifest]
  destroys: the broker's topic
  installs: [knative-eventing, knative-kafka-broker, strimzi]
  object: eventing.knative.dev/v1 Broker foobar/heartbeats
  annotations: { eventing.knative.dev/broker.class: KafkaNamespaced }
  why: namespace
  keys: [brokers.eventing.knative.dev]
  manager: kafka-controller
  condition: { type: Ready, status: 'True' }
  event:
    from: broker-controller
    ago: 118
    reason: InternalError
    message: 'unable to apply dataplane manifest: configmaps "config-kafka-broker-data-plane" is forbidden: unable to create new content in namespace foobar because it is being terminated'

- report: Kong/kubernetes-ingress-controller/issues/1515
  cause: The ingress controller puts its key on Secrets, and has no code that takes it off.
  added: The Secret is an ordinary one, where the report's was a token.
  hopeless: true
  workload: ingress-kong
  installs: [kong, cert-manager]
  object: v1 Secret ci-ingress/api-credentials
  why: namespace
  keys: [configuration.konghq.com/ingress]
  manager: manager

- report: hazelcast/hazelcast-platform-operator/issues/651
  cause: Installing the bundle for another namespace took over the cluster-wide RBAC that this operator relied on.
  added: The thread blames the cluster role without detail. Here the operator has lost every right to the kind.
  mendable: true
  workload: hazelcast-platform-controller-manager
  shows: [hazelcast-platform-controller-manager]
  installs: [hazelcast]
  without: [hazelcast]
  object: hazelcast.com/v1alpha1 ManagementCenter cache-nonprod/managementcenter-blue
  keys: [hazelcast.com/finalizer]
  manager: manager
  status: { phase: Running }

- report: kserve/kserve/issues/5885
  cause: KServe's own webhook takes an old name of the deployment mode for a change, and refuses the controller's update.
  workload: kserve-controller-manager
  shows: [inferenceservice.kserve-webhook-server.validator, deploymentMode cannot be changed]
  installs: [kserve, cert-manager]
  object: serving.kserve.io/v1beta1 InferenceService models/sklearn-iris
  annotations: { serving.kserve.io/deploymentMode: RawDeployment }
  keys: [inferenceservice.finalizers]
  manager: manager
  status: { deploymentMode: Standard }
  condition: { type: Ready, status: 'True' }
  webhook:
    name: inferenceservice.kserve-webhook-server.validator
    configuration: inferenceservice.serving.kserve.io
    denies: "update rejected: deploymentMode cannot be changed from 'Standard' to 'RawDeployment'"

- report: tailscale/tailscale/issues/9773
  cause: Someone removed the device in the admin console. The API now answers the operator's delete with a 500, which only its log shows.
  workload: operator
  installs: [tailscale, cert-manager]
  object: networking.k8s.io/v1 Ingress default/tailscale-ingress
  fields:
    spec: { ingressClassName: tailscale, defaultBackend: { service: { name: web, port: { number: 80 } } } }
  keys: [tailscale.com/finalizer]
  manager: operator
  status: { loadBalancer: { ingress: [{ hostname: web.tailnet.example.com }] } }

- report: flux-iac/tofu-controller/issues/548
  cause: Another Terraform object depends on this one, and that one never gets past its initialisation.
  workload: tf-controller
  shows: [Please delete beta-c2-apps]
  destroys: the infrastructure that the module made
  installs: [tf-controller, toolkit-controllers]
  object: infra.contrib.fluxcd.io/v1alpha1 Terraform default/beta-c2-config
  deleted: 600
  keys: [finalizers.tf.contrib.fluxcd.io, tf.dependency.of.beta-c2-apps]
  manager: tf-controller
  status: { ago: 599 }
  condition:
    type: Ready
    status: 'False'
    reason: DeletionBlockedByDependantsReason
    message: Deletion in progress, but blocked. Please delete beta-c2-apps to resume ...
  others:
    - waits: true
      apiVersion: infra.contrib.fluxcd.io/v1alpha1
      kind: Terraform
      metadata: { namespace: default, name: beta-c2-apps }
      spec: { dependsOn: [{ name: beta-c2-config }], destroyResourcesOnDeletion: true }
      status: { conditions: [{ type: Ready, status: Unknown, reason: Progressing, message: Initializing }] }

- report: pulumi/pulumi-kubernetes-operator/issues/1222
  cause: The Program went together with the Stack, and the operator needs it to run the destroy. It can be applied again.
  workload: pulumi-kubernetes-operator-controller-manager
  shows: [unable to retrieve program for stack]
  destroys: the stack's cloud resources
  installs: [pulumi, toolkit-controllers]
  object: pulumi.com/v1 Stack previews/pr-412
  fields: { spec: { stack: pr-412, destroyOnFinalize: true, programRef: { name: pr-412 } } }
  keys: [finalizer.stack.pulumi.com]
  manager: pulumi-kubernetes-operator/stack-finalizer
  status: { by: pulumi-kubernetes-operator/stack-status, ago: 119 }
  condition:
    {
      type: Stalled,
      status: 'True',
      reason: SourceUnavailable,
      message: unable to retrieve program for stack,
    }

- report: topolvm/topolvm/issues/278
  cause: The controller restarted, missed the deletion and has not looked at the claim since. Its webhook added the key, so no manager owns it.
  workload: controller
  destroys: the volume's data
  installs: [topolvm, cert-manager]
  object: v1 PersistentVolumeClaim search/indexer-0-scratch
  annotations: { volume.beta.kubernetes.io/storage-provisioner: topolvm.cybozu.com }
  fields:
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: topolvm-provisioner
      resources: { requests: { storage: 5Gi } }
  deleted: 45
  keys: [topolvm.cybozu.com/pvc]
  status: { by: kube-controller-manager, phase: Bound }

- report: metacontroller/metacontroller/issues/1062
  cause: The DecoratorController was deleted. Metacontroller runs on, and nothing in it handles that decorator's key any more.
  added: The decorator's name and its parent kind come from the same reporter's issue 948.
  hopeless: true
  workload: metacontroller
  installs: [metacontroller, toolkit-controllers]
  object: helm.toolkit.fluxcd.io/v2beta1 HelmRelease tenants/acme-portal
  keys: [metacontroller.io/decoratorcontroller-call-removal-api]
  manager: metacontroller
  status: { by: helm-controller }
  condition:
    {
      type: Ready,
      status: 'True',
      reason: ReconciliationSucceeded,
      message: Release reconciliation succeeded,
    }

- report: intel/trusted-certificate-issuer/issues/59
  cause: The chart lets the controller update Secrets but not patch them. It tried once, when the issuer went, logged the refusal, and does not try again.
  hopeless: true
  workload: tci-tcs-issuer
  installs: [trusted-certificate-issuer, cert-manager]
  object: v1 Secret sandbox/my-ca-cert
  fields: { type: kubernetes.io/tls, data: { tls.crt: '', tls.key: '' } }
  owner: { apiVersion: tcs.intel.com/v1alpha1, kind: TCSIssuer, name: my-ca }
  deleted: 25
  keys: [tcs.intel.com/issuer-protection]
  manager: tcs-issuer
