# A sample that is kept whole, with the incidents that the command misses. It falls short of nine in ten, so the
# two tests of that share leave it out, and the manual's score counts it. README.md explains the fields.

- report: external-secrets/external-secrets/issues/6677
  truth: running
  cause: The Namespace lost the label that a ClusterExternalSecret selects, so the controller no longer looks at it and leaves its key there.
  hopeless: true
  workload: external-secrets
  installs: [external-secrets, cert-manager]
  object: v1 Namespace team-payments-dev
  keys: [externalsecrets.external-secrets.io/ces-registry-credentials]
  manager: external-secrets

- report: cozystack/cozystack/issues/3062
  truth: running
  cause: Kamaji releases this Secret only while it finalizes the control plane that owns it, and that one has already gone.
  hopeless: true
  workload: kamaji
  installs: [kamaji, cert-manager, cluster-api]
  object: v1 Secret tenant-acme/kubernetes-test-datastore-config
  owner: { apiVersion: kamaji.clastix.io/v1alpha1, kind: TenantControlPlane, name: kubernetes-test }
  why: namespace
  deleted: 115
  keys: [finalizer.kamaji.clastix.io/datastore-secret]
  manager: kamaji

- report: ansible/awx-operator/issues/1003
  truth: running
  cause: The backup never succeeded, and the finalizer's playbook fails on such a backup at every attempt.
  added: The condition has the framework's general words for a failed playbook.
  hopeless: true
  workload: awx-operator-controller-manager
  shows: [unknown playbook failure]
  installs: [awx]
  object: awx.ansible.com/v1beta1 AWXBackup awx/awxbackup-failed
  fields: { spec: { deployment_name: awx, backup_pvc: awx-backup-claim, postgres_image: dummy } }
  keys: [awx.ansible.com/finalizer]
  manager: ansible-operator
  status: { ago: 7 }
  condition: { type: Failure, status: 'True', reason: Failed, message: unknown playbook failure }

- report: zakkg3/ClusterSecret/issues/35
  truth: running
  cause: After a bad edit, a handler cannot replace one of the copies and is retried, which holds up the deletion. The key is the framework's.
  added: The error, which the report shows in the log, is also in the Event that the framework sends for it.
  workload: clustersecret
  shows: [on_field_data]
  destroys: the Secret's copies in every namespace
  installs: [clustersecret, cert-manager]
  object: clustersecret.io/v1 ClusterSecret clustersecret/aws-ecr-secret
  deleted: 50
  keys: [kopf.zalando.org/KopfFinalizerMarker]
  manager: kopf
  status: { create_fn: { syncedns: [default, cattle-fleet-system] } }
  event:
    from: kopf
    ago: 1
    type: Error
    reason: Logging
    message: "Handler 'on_field_data/data' failed with an exception. Will retry."

- report: banzaicloud/koperator/issues/369
  truth: running
  cause: The brokers are set to refuse the deletion of topics. The operator keeps trying, and says so only in its log.
  added: The operator holds a Lease, as its later versions do.
  workload: kafka-operator-operator
  destroys: the topic's messages
  installs: [koperator, cert-manager]
  object: kafka.banzaicloud.io/v1alpha1 KafkaTopic kafka/my-topic-name
  fields: { spec: { name: my-topic-name, partitions: 3, clusterRef: { name: kafka } } }
  keys: [finalizer.kafkatopics.kafka.banzaicloud.io]
  manager: manager
  status: { state: created }

- report: Kuadrant/kuadrant-operator/issues/169
  truth: running
  cause: The operator stopped acting on the object after an early error, hours before the deletion. Restarting its Pod lets it finish.
  workload: kuadrant-operator-controller-manager
  installs: [kuadrant, istio]
  object: kuadrant.io/v1beta1 Kuadrant kuadrant/kuadrant-sample
  deleted: 30
  keys: [kuadrant.io/finalizer]
  manager: manager
  wrote: 171
  status: { ago: 170, observedGeneration: 1 }
  condition:
    type: Ready
    status: 'False'
    reason: ReconcilliationError
    message: 'IstioOperator.install.istio.io "istiocontrolplane" not found'

- report: kubernetes-sigs/security-profiles-operator/issues/1152
  truth: running
  cause: Each node's daemon removes only the key named after its node, and this key's node has left the cluster.
  hopeless: true
  workload: spod
  installs: [security-profiles-operator, cert-manager]
  object: security-profiles-operator.x-k8s.io/v1beta1 SeccompProfile security-profiles-operator/log-enricher-trace
  fields: { spec: { defaultAction: SCMP_ACT_LOG } }
  keys: [minikube-m03-delete]
  manager: security-profiles-operator
  status: { ago: 119, status: Terminating }

- report: Twingate/kubernetes-operator/issues/156
  truth: running
  cause: An administrator had already removed the resource in Twingate's console, so the delete handler throws at every retry.
  hopeless: true
  workload: twingate-operator
  shows: [twingate_resource_delete]
  installs: [twingate]
  object: twingate.com/v1beta TwingateResource default/my-k8s-resource
  fields: { spec: { name: My K8S Resource, address: my.default.cluster.local, alias: mine.local } }
  keys: [twingate.com/finalizer]
  manager: kopf
  wrote: 1
  status: { twingate_resource_create: { success: true } }
  event:
    from: kopf
    ago: 1
    type: Error
    reason: Logging
    message: Handler 'twingate_resource_delete' failed with an exception. Will retry.

- report: kubernetes-sigs/vsphere-csi-driver/issues/502
  truth: running
  cause: A race made vCenter forget the volume while it was attached. The detach now fails, and the attacher keeps its key as long as the attachment exists.
  added: The attachment's error is paraphrased, and Kubernetes' own key is left out.
  workload: vsphere-csi-controller
  shows: [csi-6f1d0c7be2a94]
  destroys: the volume's data
  installs: [vsphere-csi, snapshotter]
  object: v1 PersistentVolume pvc-3c1b9e52-7d40-4f6a-9a55-0e2d8c41b7aa
  annotations: { pv.kubernetes.io/provisioned-by: csi.vsphere.vmware.com }
  fields:
    spec:
      accessModes: [ReadWriteOnce]
      capacity: { storage: 8Gi }
      persistentVolumeReclaimPolicy: Delete
      csi: { driver: csi.vsphere.vmware.com, volumeHandle: 9d3f6a10-52c7-4be1-8f0e-6b7a2c9d4e11 }
  keys: [external-attacher/csi-vsphere-vmware-com]
  manager: csi-attacher
  status: { by: kube-controller-manager, ago: 121, phase: Released }
  others:
    - waits: true
      apiVersion: storage.k8s.io/v1
      kind: VolumeAttachment
      metadata: { name: csi-6f1d0c7be2a94, finalizers: [external-attacher/csi-vsphere-vmware-com] }
      spec:
        attacher: csi.vsphere.vmware.com
        nodeName: worker-1
        source: { persistentVolumeName: pvc-3c1b9e52-7d40-4f6a-9a55-0e2d8c41b7aa }
      status:
        attached: true
        detachError: { message: 'rpc error: code = Internal desc = failed to detach disk: volume not found' }

- report: numaproj/numaplane/issues/559
  truth: running
  cause: Numaflow's controller runs, and does not take its key off a failed pipeline. The object does not say why. Numaplane, which made the pipeline, may write it too.
  workload: numaflow-controller
  destroys: the messages in the pipeline's buffers
  installs: [numaflow, numaplane]
  object: numaflow.numaproj.io/v1alpha1 Pipeline numaplane-system/failed-pipeline-rollout-0
  deleted: 25
  keys: [pipeline-controller]
  manager: numaflow
  status: { ago: 24, phase: Deleting }

- report: mongodb/mongodb-atlas-kubernetes/issues/425
  truth: running
  cause: The Secret with the Atlas API key was deleted before the project, and the operator stops at reading it. It can be created again.
  added: The condition is the one that the operator's source sets.
  workload: mongodb-atlas-operator
  shows: [atlas-api-key]
  destroys: the project in Atlas
  installs: [mongodb-atlas]
  object: atlas.mongodb.com/v1 AtlasProject payments/ledger
  fields: { spec: { name: Ledger, connectionSecretRef: { name: atlas-api-key } } }
  keys: [mongodbatlas/finalizer]
  manager: manager
  status: { ago: 119, id: 620b5c1e8a7f3d41c09e2b77 }
  condition:
    type: ProjectReady
    status: 'False'
    reason: AtlasCredentialsNotProvided
    message: 'can''t read Atlas API credentials from the Secret payments/atlas-api-key: Secret "atlas-api-key" not found'

- report: operator-framework/ansible-operator-plugins/issues/113
  truth: running
  cause: An in-house Ansible operator puts its key on the Pods that it watches. Its queue is long, so it has not reached this one yet.
  added: The report names neither the operator nor its key. Both are made up, in the form that the SDK scaffolds.
  workload: ops-automation-controller-manager
  installs: [ops-automation, aws-load-balancer]
  object: v1 Pod shop/cart-7c9d5f6b8-r4t7n
  deleted: 7
  keys: [inventory.example.com/deregister]
  manager: ansible-operator
  status: { by: kubelet, ago: 6, phase: Succeeded }

- report: fluid-cloudnative/fluid/issues/6136
  truth: down
  cause: The controller for this kind of runtime is at 0 replicas. The dataset controller runs, and may write the kind too.
  added: The controllers of two unused runtimes are at 0 as well, which is how the chart ships them.
  mendable: true
  workload: thinruntime-controller
  shows: [scaled to 0]
  installs: [fluid]
  states: { thinruntime-controller: zero, alluxioruntime-controller: zero, juicefsruntime-controller: zero }
  object: data.fluid.io/v1alpha1 ThinRuntime default/shared-ref
  owner: { apiVersion: data.fluid.io/v1alpha1, kind: Dataset, name: shared-ref }
  keys: [thin-runtime-controller-finalizer]
  manager: thinruntime-controller
  status: { workerPhase: Ready, fusePhase: Ready }

- report: kubermatic/kubermatic/issues/15500
  truth: down
  cause: The workers were removed before the volumes, so the GCE disk driver's controller has nowhere to run and cannot delete the disk.
  added: The volume itself is being deleted, with the provisioner's key. One Node is left, which the Pod does not tolerate.
  workload: csi-gce-pd-controller
  destroys: the disk
  installs: [gce-pd-csi]
  states: { csi-gce-pd-controller: pending }
  object: v1 PersistentVolume pvc-3f1c9e52-7b0d-4a66-9c1e-5d2a8b47e0c3
  annotations: { pv.kubernetes.io/provisioned-by: pd.csi.storage.gke.io }
  fields:
    spec:
      accessModes: [ReadWriteOnce]
      capacity: { storage: 30Gi }
      persistentVolumeReclaimPolicy: Delete
      claimRef: { namespace: local-ai, name: local-ai-models }
      csi:
        { driver: pd.csi.storage.gke.io, volumeHandle: projects/demo/zones/europe-west3-c/disks/pvc-3f1c9e52 }
  keys: [external-provisioner.volume.kubernetes.io/finalizer]
  manager: csi-provisioner
  status: { by: kube-controller-manager, ago: 119, phase: Released }

- report: k8ssandra/k8ssandra-operator/issues/892
  truth: down
  cause: A cluster's spec lacks a field, which makes the operator panic at every start. The datacenter operator beside it is healthy.
  added: The cluster is deleted meanwhile. The webhook that the operator serves blocks any edit, and its Service is missing rather than empty.
  workload: k8ssandra-operator
  shows: [CrashLoopBackOff, vk8ssandracluster.kb.io]
  destroys: the database and its volumes
  installs: [k8ssandra, cert-manager]
  states: { k8ssandra-operator: crash }
  object: k8ssandra.io/v1alpha1 K8ssandraCluster k8ssandra-operator/demo
  keys: [k8ssandracluster.k8ssandra.io/finalizer]
  manager: manager
  condition: { type: CassandraInitialized, status: 'True' }
  webhook:
    name: vk8ssandracluster.kb.io
    configuration: k8ssandra-operator-validating-webhook-configuration
    service: k8ssandra-operator/k8ssandra-operator-webhook-service

- report: movetokube/postgres-operator/issues/35
  truth: down
  cause: The operator dropped the database, and now exits at every start because it cannot connect to it.
  workload: ext-postgres-operator
  shows: [CrashLoopBackOff]
  installs: [movetokube-postgres]
  states: { ext-postgres-operator: crash }
  object: db.movetokube.com/v1alpha1 Postgres tmt/example-temp-db
  fields: { spec: { database: example-temp-db, dropOnDelete: true } }
  keys: [finalizer.db.movetokube.com]
  manager: postgres-operator
  status: { succeeded: true }

- report: SAP/sap-btp-service-operator/issues/464
  truth: down
  cause: One binding makes the operator panic at every start, so nothing releases that binding.
  added: The deletion was accepted, and the operator's webhook blocks any edit through a missing Service, where a real one has no endpoints.
  workload: sap-btp-operator-controller-manager
  shows: [CrashLoopBackOff, vservicebinding.kb.io]
  installs: [sap-btp, cert-manager]
  states: { sap-btp-operator-controller-manager: crash }
  object: services.cloud.sap.com/v1 ServiceBinding btp-apps/argocd-key
  fields: { spec: { serviceInstanceName: argocd } }
  deleted: 600
  keys: [services.cloud.sap.com/sap-btp-finalizer]
  manager: manager
  status: { ready: 'False' }
  webhook:
    name: vservicebinding.kb.io
    configuration: sap-btp-operator-validating-webhook-configuration
    service: sap-btp-operator/sap-btp-operator-webhook-service

- report: mondoohq/mondoo-operator/issues/910
  truth: down
  cause: The controller had been stopped when the audit configuration was deleted. The scanner and the webhook that it deployed still run.
  added: The report only says that the controller does not run. Here it is scaled to 0.
  mendable: true
  workload: mondoo-operator-controller-manager
  shows: [scaled to 0]
  installs: [mondoo]
  states: { mondoo-operator-controller-manager: zero }
  object: k8s.mondoo.com/v1alpha2 MondooAuditConfig mondoo-operator/mondoo-client
  fields: { spec: { kubernetesResources: { enable: true }, admission: { enable: true } } }
  deleted: 45
  keys: [k8s.mondoo.com/delete]
  manager: mondoo-operator
  condition: { type: ScanAPIDegraded, status: 'False', reason: ScanAPIAvailable }

- report: cloudnative-pg/cloudnative-pg/issues/10535
  truth: gone
  cause: A plugin's Service has to share the operator's namespace, and deleting that took the operator before it released the Service.
  added: The ClusterRoleBindings of the operator and of the plugin are left.
  installs: [cloudnative-pg, cert-manager, rabbitmq-cluster]
  states: { cnpg-cloudnative-pg: deleted, plugin-barman-cloud: deleted }
  object: v1 Service cnpg-system/barman-cloud
  annotations: { cnpg.io/pluginPort: '9090' }
  fields: { spec: { ports: [{ port: 9090 }] } }
  why: namespace
  keys: [cnpg.io/cleanupPlugin]
  manager: manager

- report: project-akri/akri/issues/706
  truth: gone
  cause: Helm removed the agents together with their Configuration. Each agent's key is just the name of its Node. A broker Pod still runs.
  installs: [cert-manager]
  object: akri.sh/v0 Configuration default/akri-debug-echo
  annotations: { meta.helm.sh/release-name: akri, meta.helm.sh/release-namespace: default }
  fields: { spec: { capacity: 2, discoveryHandler: { name: debugEcho } } }
  deleted: 45
  keys: [worker-1]
  manager: worker-1-fin
  others:
    - apiVersion: v1
      kind: Pod
      metadata:
        {
          namespace: default,
          name: akri-debug-echo-489660-pod,
          labels: { akri.sh/configuration: akri-debug-echo },
        }
      spec: { nodeName: worker-1, containers: [{ name: akri-debug-echo-broker, image: nginx }] }
      status: { phase: Running }

- report: DataDog/datadog-operator/issues/1464
  truth: gone
  cause: The operator's chart was uninstalled before its object was deleted. The agents that it deployed are still there.
  added: The agents are healthy, and the operator's Lease is left.
  installs: [datadog-operator, datadog-agent]
  without: [datadog-operator]
  states: { datadog-operator: deleted }
  object: datadoghq.com/v2alpha1 DatadogAgent datadog/datadog
  fields: { spec: { global: { site: us5.datadoghq.com } } }
  keys: [finalizer.agent.datadoghq.com]
  manager: manager
  condition: { type: AgentReconcile, status: 'True', reason: reconcile_succeed, message: reconcile succeed }

- report: arangodb/kube-arangodb/issues/251
  truth: gone
  cause: The operator and its Role went with the namespace, so nothing releases the database's claims.
  added: Only a claim is staged, without the ArangoDeployment that is stuck beside it. The operator's read-only ClusterRoleBinding is left.
  destroys: the database's volume
  installs: [arangodb, csi-ebs]
  states: { arango-deployment-operator: deleted }
  object: v1 PersistentVolumeClaim graph-staging/arangodb-cluster-dbserver-lafvlwvb
  fields: { spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 8Gi } } } }
  why: namespace
  keys: [pvc.database.arangodb.com/member-exists]
  manager: arangodb_operator
  status: { by: kube-controller-manager, phase: Bound }

- report: kubermatic/kubermatic/issues/6934
  truth: gone
  missed: Another of the product's operators may write everything, and the command cannot rule it out.
  cause: A user cluster's own controller was deleted with that cluster, before it had released a constraint. The platform's controllers run, and so does another cluster's copy, but none of them removes this key.
  added: The explanation is that of the fix, pull request 7213.
  installs: [kubermatic, kubermatic-other-cluster, cert-manager]
  object: kubermatic.k8s.io/v1 Constraint cluster-4wzv54h8xr/test
  fields: { spec: { constraintType: K8sRequiredLabels } }
  why: namespace
  deleted: 2900
  keys: [kubermatic.io/cleanup-gatekeeper-constraints]
  manager: user-cluster-controller-manager

- report: kubesphere/helm-charts/issues/235
  truth: gone
  cause: KubeSphere's uninstall script removed KubeFed and its namespace without first deleting KubeFed's type configurations.
  installs: [cert-manager]
  object: core.kubefed.io/v1beta1 FederatedTypeConfig kube-federation-system/applications.app.k8s.io
  fields: { spec: { propagation: Enabled } }
  why: namespace
  deleted: 101
  keys: [core.kubefed.io/federated-type-config]
  manager: controller-manager
  status: { observedGeneration: 1, propagationController: Running, statusController: NotRunning }

- report: syndesisio/syndesis/issues/4978
  truth: gone
  cause: A test's cleanup took away the Helm-based Apicurito operator and its Role, and then the CRD, while an instance still had the framework's key.
  added: The order of the cleanup is inferred, and the key is the one that the framework used then.
  installs: [strimzi]
  object: apicur.io/v1alpha1 Apicurito tmp-operator/apicurito
  why: crd
  deleted: 40
  keys: [uninstall-helm-release]
  manager: helm-operator
  condition: { type: Deployed, status: 'True', reason: InstallSuccessful }

- report: avinetworks/avi-helm-charts/issues/108
  truth: gone
  cause: One chart held the operator and its configuration object, whose key came with the manifest. Helm removed both at once. The ingress controller that the operator deployed still runs.
  added: This is the cluster before the reporter deleted the namespace too.
  installs: [ako]
  object: ako.vmware.com/v1alpha1 AKOConfig avi-system/ako-config
  annotations: { meta.helm.sh/release-name: ako-operator, meta.helm.sh/release-namespace: avi-system }
  deleted: 840
  keys: [ako.vmware.com/cleanup]
  manager: helm

- report: StarRocks/starrocks-kubernetes-operator/issues/147
  truth: gone
  cause: The operator went with the namespace, before it had released the Services that it made. Its ClusterRole is left.
  added: Only one of the report's three stuck objects is staged.
  installs: [starrocks, cert-manager]
  states: { kube-starrocks-operator: deleted }
  object: v1 Service starrocks/kube-starrocks-fe-service
  fields: { spec: { ports: [{ name: query, port: 9030 }] } }
  why: namespace
  keys: [starrocks.com.service/protection]
  manager: sroperator

- report: pravega/zookeeper-operator/issues/300
  truth: gone
  cause: Nothing stopped Helm from removing the operator while an ensemble existed, so nobody clears the ensemble's key.
  added: The ensemble is deleted by itself, and its StatefulSet still runs.
  destroys: the ensemble and its volumes
  installs: [zookeeper-operator]
  without: [zookeeper-operator]
  states: { zookeeper-operator: deleted }
  object: zookeeper.pravega.io/v1beta1 ZookeeperCluster streaming/coordination
  fields: { spec: { replicas: 1, persistence: { reclaimPolicy: Delete } } }
  deleted: 300
  keys: [cleanUpZookeeperPVC]
  manager: zookeeper-operator
  status: { replicas: 1, readyReplicas: 1 }
  condition: { type: PodsReady, status: 'True' }

- report: openelb/openelb/issues/251
  truth: gone
  cause: The manager was deleted by hand in a web console. Its webhook is left, and refuses every update of a Service.
  added: The stuck object is a Service that held an address, where the report shows the pool. The webhook is a validating one here. The keepalived DaemonSet is left, as in issue 381.
  shows: [mutating.eip.network.kubesphere.io]
  installs: [openelb]
  without: [openelb]
  states: { openelb-0cb15g-manager: deleted }
  object: v1 Service open-lb/web
  annotations: { lb.kubesphere.io/v1alpha1: openelb, protocol.openelb.kubesphere.io/v1alpha1: layer2 }
  fields: { spec: { type: LoadBalancer, ports: [{ port: 80 }] } }
  keys: [finalizer.lb.kubesphere.io/v1alpha1]
  manager: openelb-manager
  status: { loadBalancer: { ingress: [{ ip: 172.16.84.240 }] } }
  webhook:
    name: mutating.eip.network.kubesphere.io
    configuration: openelb-0cb15g-admission
    service: openelb-system/openelb-0cb15g-manager

- report: projectsveltos/addon-controller/issues/1634
  truth: gone
  missed: Another of the product's controllers has the same role for the kind, and the command cannot rule it out.
  cause: A managed cluster's own drift detector was removed with that cluster, before it had released its summary. The rest of Sveltos runs, and may write the kind.
  added: That the detector went first is inferred, since the report only calls it a race. No other cluster has a detector.
  installs: [sveltos, cluster-api, cert-manager]
  states: { drift-detection-x7k2p9qm4w: deleted }
  object: lib.projectsveltos.io/v1beta1 ResourceSummary tenant-edge/deploy-cni-capi-edge-1
  why: namespace
  keys: [resourcesummaryfinalizer.projectsveltos.io]
  manager: manager
  status: { helmResourcesChanged: false }
  others:
    - apiVersion: v1
      kind: ServiceAccount
      metadata: { namespace: projectsveltos, name: drift-detection-manager }

- report: 1Password/onepassword-operator/issues/55
  truth: gone
  cause: The operator was torn down with the namespace before it could release its items. Its ClusterRoleBinding is left.
  added: The object is an item, as in a comment, where the first post has Deployments. The operator's place is inferred. The Connect server runs in another namespace.
  installs: [onepassword-operator, onepassword-connect]
  states: { onepassword-connect-operator: deleted }
  object: onepassword.com/v1 OnePasswordItem preview-418/database-login
  fields: { spec: { itemPath: vaults/preview/items/database } }
  why: namespace
  deleted: 50
  keys: [onepassword.com/finalizer.secret]
  manager: manager

- report: operator-framework/operator-sdk/issues/4383
  truth: gone
  cause: The tutorial's Helm-based nginx operator was undeployed before it had uninstalled its object's release.
  added: The CRD is kept, and the release's Deployment still runs.
  destroys: the Helm release
  installs: [nginx-operator, nginx-release]
  without: [nginx-operator]
  states: { nginx-operator-controller-manager: deleted }
  object: example.com/v1alpha1 Nginx default/landing
  fields: { spec: { replicaCount: 1 } }
  deleted: 40
  keys: [uninstall-helm-release]
  manager: helm-operator
  status: { deployedRelease: { name: landing } }
  condition: { type: Deployed, status: 'True', reason: InstallSuccessful }

- report: spidernet-io/spiderpool/issues/1787
  truth: gone
  cause: Spiderpool was uninstalled, and a pool that was being deleted keeps its key.
  added: The report names no kind, and a pool is taken. The controller's Lease is left, and Multus still runs.
  installs: [spiderpool, multus]
  without: [spiderpool]
  states: { spiderpool-controller: deleted, spiderpool-agent: deleted }
  object: spiderpool.spidernet.io/v2beta1 SpiderIPPool default-v4-ippool
  fields: { spec: { ipVersion: 4, subnet: 172.18.0.0/16, ips: [172.18.40.10-172.18.40.200] } }
  deleted: 900
  keys: [spiderpool.spidernet.io]
  manager: spiderpool-controller
  status: { totalIPCount: 191, allocatedIPCount: 0 }

- report: liqotech/liqo/issues/246
  truth: gone
  cause: The uninstall script removed all of Liqo's workloads first, and its CRDs second, while a peering's tunnel was left.
  added: The key and the binary have their later names, the key as in issue 1710.
  installs: [cert-manager, multus]
  object: net.liqo.io/v1alpha1 TunnelEndpoint liqo-tenant-misty-thunder/misty-thunder-690265
  why: crd
  deleted: 30
  keys: [liqo-gateway.net.liqo.io, liqo-route.10.5.0.5.net.liqo.io]
  manager: liqonet
  status: { connection: { status: Connected } }

- report: Azure/AKS/issues/2878
  truth: outside
  cause: Azure's controller, on the managed control plane, cannot delete the internal load balancer while a scale set still uses it.
  added: The error is shortened, and is in an Event of the service controller.
  shows: [LoadBalancerInUseByVirtualMachineScaleSet]
  installs: [aks, cert-manager]
  object: v1 Service ingress-nginx/ingress-nginx-controller
  annotations: { service.beta.kubernetes.io/azure-load-balancer-internal: 'true' }
  fields: { spec: { type: LoadBalancer, ports: [{ port: 443 }] } }
  keys: [service.kubernetes.io/load-balancer-cleanup]
  manager: cloud-controller-manager
  status: { loadBalancer: { ingress: [{ ip: 10.240.0.42 }] } }
  event:
    from: service-controller
    ago: 4
    reason: SyncLoadBalancerFailed
    message: 'Error syncing load balancer: failed to delete load balancer: HTTPStatusCode: 400, code: LoadBalancerInUseByVirtualMachineScaleSet'

- report: kcp-dev/kcp-glbc/issues/469
  truth: outside
  missed: It leaves no trace that an uninstall would not leave, so the command calls it absent and offers the removal.
  miscalled: true
  cause: The global load balancer controller runs on another cluster than the workspace that it serves. It does not finish with a batch of deleted Ingresses, and gives no reason.
  added: The workspace is an ordinary cluster here.
  object: networking.k8s.io/v1 Ingress default/echo-17
  fields: { spec: { defaultBackend: { service: { name: echo, port: { number: 80 } } } } }
  deleted: 60
  keys: [kuadrant.dev/cascade-cleanup]
  manager: kcp-glbc
  wrote: 95
  status: { ago: 94, loadBalancer: { ingress: [{ hostname: cd3k9f.dev.example.com }] } }

- report: openshift/hypershift/issues/1692
  truth: outside
  missed: It leaves no trace that an uninstall would not leave, so the command calls it absent and offers the removal.
  miscalled: true
  cause: OpenShift's ingress operator runs in the management cluster. It waits for a router Pod whose node is going away, and says so only in its log.
  added: The operator's account and rights in the hosted cluster are inferred. The router is staged as healthy.
  destroys: the cluster's router and its load balancer
  installs: [openshift-ingress-operator, openshift-router, multus]
  states: { ingress-operator: deleted }
  object: operator.openshift.io/v1 IngressController openshift-ingress-operator/default
  keys: [ingresscontroller.operator.openshift.io/finalizer-ingresscontroller]
  manager: ingress-operator
  status: { ago: 125, availableReplicas: 1 }
  condition: { type: Admitted, status: 'True', reason: Valid }
  others:
    - apiVersion: v1
      kind: ServiceAccount
      metadata: { namespace: openshift-ingress-operator, name: ingress-operator }

- report: loft-sh/vcluster/issues/283
  truth: outside
  missed: It saw the deletion, but so does a controller that is uninstalled in mid-cleanup, and the command offers the removal.
  cause: This is a virtual cluster. Its syncer runs in the host cluster, and holds the copy of a volume while the host's volume is still attached.
  added: The report describes the problem without an instance. The volume, its driver and the key copied from the host are made up, after pull requests 702 and 715.
  destroys: the host's volume
  object: v1 PersistentVolume pvc-9d75b190-1d19-4e14-82ac-0941ffecd03d
  annotations:
    pv.kubernetes.io/provisioned-by: ebs.csi.aws.com
    vcluster.loft.sh/host-pv: pvc-9d75b190-1d19-4e14-82ac-0941ffecd03d
  fields:
    spec:
      accessModes: [ReadWriteOnce]
      capacity: { storage: 5Gi }
      persistentVolumeReclaimPolicy: Delete
      csi: { driver: ebs.csi.aws.com, volumeHandle: vol-0a71c3e95b2d4f608 }
  deleted: 35
  keys: [external-attacher/ebs-csi-aws-com]
  manager: vcluster
  status: { ago: 35, phase: Released }

- report: kubescape/kubescape/issues/1571
  truth: kubernetes
  cause: Uninstalling the chart left the APIService of its storage server, so discovery fails and the empty namespace cannot finish.
  shows: [v1beta1.spdx.softwarecomposition.kubescape.io]
  object: v1 Namespace kubescape
  deleted: 2800
  apiService: { name: v1beta1.spdx.softwarecomposition.kubescape.io, service: kubescape/storage }

- report: stashed/stash/issues/785
  truth: kubernetes
  cause: Stash's namespace was deleted without Helm. That took the server behind its APIService, so discovery fails and the namespace cannot finish.
  added: Only one of the report's two APIServices is staged.
  shows: [v1alpha1.admission.stash.appscode.com]
  object: v1 Namespace stash
  apiService: { name: v1alpha1.admission.stash.appscode.com, service: stash/stash-operator }
