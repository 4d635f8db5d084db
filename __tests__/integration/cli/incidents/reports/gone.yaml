# The controller was uninstalled. README.md explains the fields.

- report: actions/actions-runner-controller/issues/3395
  cause: The controller was uninstalled before its objects. Another operator also writes as "manager".
  installs: [rabbitmq-cluster, cert-manager]
  object: actions.github.com/v1alpha1 EphemeralRunnerSet dev/home-ops-xxkww
  why: crd
  keys: [ephemeralrunnerset.actions.github.com/finalizer]
  manager: manager
  status: { currentReplicas: 1 }

- report: Altinity/clickhouse-operator/issues/1043
  cause: The operator was in the deleted namespace. Its ClusterRoleBinding is left.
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
  destroys: the external resource
  installs: [crossplane]
  object: iam.dummy.upbound.io/v1alpha1 Robot example
  why: crd
  keys: [finalizer.managedresource.crossplane.io]
  manager: provider
  condition: { type: Ready, status: 'True', reason: Available }

- report: strimzi/strimzi-kafka-operator/issues/11901
  cause: The topic operator was in the deleted namespace. The cluster operator runs and has the right, but never removes this key.
  installs: [strimzi]
  object: kafka.strimzi.io/v1beta2 KafkaTopic kafka-test/message-bus
  why: namespace
  keys: [strimzi.io/topic-operator]
  manager: fabric8-kubernetes-client
  condition: { type: Ready, status: 'True' }

- report: projectcalico/calico/issues/6629
  cause: Helm deleted the operator before it had released the ServiceAccount.
  installs: [rabbitmq-cluster]
  object: v1 ServiceAccount calico-system/calico-node
  keys: [tigera.io/cni-protector]
  manager: operator

- report: rancher/rancher/issues/36450
  cause: The cluster was taken out of Rancher, which leaves its key on namespaces, and its agent's binding.
  installs: [rancher-agent, cert-manager]
  object: v1 Namespace cattle-system
  keys: [controller.cattle.io/namespace-auth]
  manager: rancher

- report: longhorn/longhorn/issues/5319
  cause: Longhorn was deleted without its uninstaller. Its webhook is left, and blocks any edit.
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
  shows: [v1.subresources.kubevirt.io]
  object: kubevirt.io/v1 KubeVirt kubevirt/kubevirt
  why: namespace
  keys: [foregroundDeleteKubeVirt]
  manager: virt-operator
  status: { phase: Deployed }
  apiService: { name: v1.subresources.kubevirt.io, service: kubevirt/virt-api }

- report: cert-manager/cert-manager/issues/3135
  cause: cert-manager was uninstalled, and its CRD still converts through its webhook. Its Leases are left.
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
  object: operators.coreos.com/v1alpha1 ClusterServiceVersion px-operator/pixie-operator.v0.1.7
  why: namespace
  keys: [operators.coreos.com/csv-cleanup]
  manager: olm
  status: { phase: Succeeded }

- report: VictoriaMetrics/helm-charts/issues/2726
  cause: Helm deleted the operator first. Its webhook is left, and blocks any edit.
  added: Its Lease is left, as is the database that it ran.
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
  object: cluster.ray.io/v1 RayCluster ray-team/example
  why: namespace
  keys: [kopf.zalando.org/KopfFinalizerMarker]
  manager: kopf
  status: { phase: Running }

- report: rancher/elemental-operator/issues/314
  cause: Helm deleted the operator together with its CRDs. Rancher, of the same domain, runs and may write everything.
  installs: [rancher]
  object: elemental.cattle.io/v1beta1 MachineRegistration fleet-default/edge-nodes
  why: crd
  keys: [machineregistration.elemental.cattle.io]
  manager: elemental-operator
  condition: { type: Ready, status: 'True', reason: SuccessfullyCreated }

- report: fluxcd/flux2/issues/2486
  cause: Flux lived in the namespace that Terraform destroyed, and its controllers went before their objects.
  added: Its ClusterRoleBindings are left.
  installs: [flux, cert-manager]
  states:
    {
      kustomize-controller: deleted,
      helm-controller: deleted,
      source-controller: deleted,
      notification-controller: deleted,
    }
  object: kustomize.toolkit.fluxcd.io/v1beta2 Kustomization gitops/infra
  why: namespace
  keys: [finalizers.fluxcd.io]
  manager: kustomize-controller
  condition:
    {
      type: Ready,
      status: 'True',
      reason: ReconciliationSucceeded,
      message: 'Applied revision: main/4f1c2ab',
    }

- report: fluent/fluent-operator/issues/282
  cause: Helm removed the operator along with the object that it had to release. The DaemonSet that it made still runs.
  installs: [fluent-operator, fluent-bit]
  without: [fluent-operator]
  states: { fluent-operator: deleted }
  object: fluentbit.fluent.io/v1alpha2 FluentBit logging/node-logs
  keys: [fluentbit.fluent.io]
  manager: manager

- report: envoyproxy/gateway/issues/7287
  cause: Argo CD pruned the controller before the class that it protects.
  added: Its Lease is left, as is a proxy that it deployed.
  installs: [envoy-gateway, cert-manager]
  without: [envoy-gateway]
  states: { envoy-gateway: deleted }
  object: gateway.networking.k8s.io/v1 GatewayClass eg
  fields: { spec: { controllerName: gateway.envoyproxy.io/gatewayclass-controller } }
  keys: [gateway-exists-finalizer.gateway.networking.k8s.io]
  manager: envoy-gateway
  condition: { type: Accepted, status: 'True', reason: Accepted, message: Valid GatewayClass }

- report: istio/istio/issues/18815
  cause: The operator shared the deleted namespace with its object. Its ClusterRoleBinding is left, and the mesh still runs.
  added: The kind and the mesh's workloads have their later names.
  installs: [istio-operator, istio]
  states: { istio-operator: deleted }
  object: install.istio.io/v1alpha1 IstioOperator istio-operator/example-istiocontrolplane
  why: namespace
  keys: [istio-finalizer.install.istio.io]
  manager: operator
  status: { status: HEALTHY }

- report: open-policy-agent/gatekeeper/issues/345
  cause: Gatekeeper's whole manifest was deleted at once, so it could not take its key off the Pods that it had synced.
  added: Two unrelated controllers that may write Pods are installed, and one also writes as "manager".
  installs: [chaos-mesh, rabbitmq-cluster]
  object: v1 Pod shop/ledger-76877648cd-xmzwz
  keys: [finalizers.gatekeeper.sh/sync]
  manager: manager
  status: { by: kubelet, ago: 119, phase: Succeeded }

- report: apecloud/kubeblocks/issues/8814
  cause: KubeBlocks was uninstalled before its add-ons, whose configuration templates keep its key.
  installs: [snapshotter]
  object: v1 ConfigMap kb-system/mysql8.0-config-template
  why: namespace
  keys: [config.kubeblocks.io/finalizer]
  manager: manager

- report: datastax/cass-operator/issues/357
  cause: One Helm release held both the operator and the datacenter, and the operator went first. Cassandra still runs.
  destroys: the database
  installs: [cass-operator]
  without: [cass-operator]
  states: { cass-operator: deleted }
  object: cassandra.datastax.com/v1beta1 CassandraDatacenter cassandra/dc1
  keys: [finalizer.cassandra.datastax.com]
  manager: operator
  status: { cassandraOperatorProgress: Ready }
  condition: { type: Ready, status: 'True' }

- report: aws-solutions-library-samples/guidance-for-game-server-hosting-using-agones-and-open-match-on-amazon-eks/issues/61
  cause: The hook that deletes game servers could not pull its image, and Helm removed Agones regardless.
  added: The allocation APIService is left too, as in agones-dev/agones/issues/4381.
  shows: [v1.allocation.agones.dev]
  installs: [aws-load-balancer, cert-manager]
  object: agones.dev/v1 GameServer gameservers/arena-9jshz-9jf8r
  why: namespace
  keys: [agones.dev]
  manager: controller
  status: { state: Ready }
  apiService: { name: v1.allocation.agones.dev, service: agones-system/agones-controller-service }

- report: kiali/kiali/issues/2866
  cause: The operator was deleted before its object. The Kiali server that it installed still runs.
  added: The key is today's, and the operator's Lease is left.
  installs: [kiali-operator, kiali, istio]
  without: [kiali-operator]
  states: { kiali-operator: deleted }
  object: kiali.io/v1alpha1 Kiali istio-system/mesh-console
  keys: [kiali.io/finalizer]
  manager: ansible-operator
  condition: { type: Running, status: 'True', reason: Successful, message: Awaiting next reconciliation }

- report: ngrok/ngrok-operator/issues/563
  cause: The operator shared the application's namespace and went with it. Its ClusterRoleBindings are left.
  installs: [ngrok, cert-manager]
  states: { ngrok-operator-manager: deleted, ngrok-operator-agent: deleted }
  object: networking.k8s.io/v1 Ingress arcade/game-2048
  fields:
    spec: { ingressClassName: ngrok, defaultBackend: { service: { name: game-2048, port: { number: 80 } } } }
  why: namespace
  keys: [k8s.ngrok.com/finalizer]
  manager: api-manager
  status: { loadBalancer: { ingress: [{ hostname: game.example.com }] } }

- report: NetApp/trident/issues/331
  cause: The uninstaller took the workloads and their rights, and left Trident's own records with their keys.
  installs: [snapshotter]
  object: trident.netapp.io/v1 TridentNode trident/minikube
  why: namespace
  deleted: 25
  keys: [trident.netapp.io]
  manager: trident_orchestrator

- report: hashicorp/vault-secrets-operator/issues/100
  cause: The chart was installed in the namespace that was deleted, so its cleanup hook never ran. Its ClusterRoleBinding is left.
  installs: [vault-secrets-operator]
  states: { vault-secrets-operator-controller-manager: deleted }
  object: secrets.hashicorp.com/v1alpha1 VaultAuth sample/vault-auth-sample
  fields: { spec: { vaultConnectionRef: vault-connection-sample, method: kubernetes, mount: kubernetes } }
  why: namespace
  deleted: 10
  keys: [vaultauth.secrets.hashicorp.com/finalizer]
  manager: vault-secrets-operator
  status: { valid: true }

- report: opensearch-project/opensearch-k8s-operator/issues/814
  cause: Helm removed the operator and its rights before a role that it managed was deleted.
  added: The role is deleted by itself, not with its namespace. The operator's Lease is left, and the search cluster still runs.
  installs: [opensearch, rabbitmq-cluster]
  without: [opensearch]
  states: { opensearch-operator-controller-manager: deleted }
  object: opensearch.opster.io/v1 OpensearchRole opensearch/log-reader
  fields: { spec: { opensearchCluster: { name: logs } } }
  keys: [opster.io/opensearch-data]
  manager: manager
  status: { state: CREATED, existingRole: false }

- report: open-telemetry/opentelemetry-operator/issues/4367
  cause: The operator was removed before the collector, which still runs.
  added: Its webhook configuration is left, as in issue 2324, and blocks any edit. Its ClusterRoleBinding is left too.
  shows: [vopentelemetrycollectorcreateupdatebeta.kb.io]
  installs: [opentelemetry, opentelemetry-collector, cert-manager]
  states: { opentelemetry-operator-controller-manager: deleted }
  object: opentelemetry.io/v1beta1 OpenTelemetryCollector telemetry/gateway
  fields: { spec: { mode: deployment } }
  keys: [opentelemetrycollector.opentelemetry.io/finalizer]
  manager: manager
  status: { version: 0.135.0 }
  webhook:
    name: vopentelemetrycollectorcreateupdatebeta.kb.io
    configuration: opentelemetry-operator-validating-webhook-configuration
    service: opentelemetry-operator-system/opentelemetry-operator-webhook-service

- report: tmforum-oda/oda-canvas/issues/599
  cause: One Helm release held both the operator and a ConfigMap that it watched, and removed both at once.
  installs: [cert-manager]
  object: v1 ConfigMap canvas/dependency-management-keycloak-authz-configmap
  annotations: { meta.helm.sh/release-name: canvas, meta.helm.sh/release-namespace: canvas }
  deleted: 35
  keys: [kopf.zalando.org/KopfFinalizerMarker]
  manager: kopf

- report: k8snetworkplumbingwg/sriov-network-operator/issues/132
  cause: The operator was removed before the network. No daemon of the product handles this key.
  added: Its DaemonSets still run, as in issue 564, and the roles are left, so the config daemon may write the kind.
  installs: [sriov]
  states: { sriov-network-operator: deleted }
  object: sriovnetwork.openshift.io/v1 SriovNetwork sriov-network-operator/example-network
  fields: { spec: { resourceName: intelnics, networkNamespace: default } }
  keys: [netattdef.finalizers.sriovnetwork.openshift.io]
  manager: sriov-network-operator

- report: bitpoke/mysql-operator/issues/349
  cause: The operator's release was purged before the database cluster was deleted.
  added: The database's StatefulSet still runs.
  destroys: the database and its volumes
  installs: [mysql-operator]
  without: [mysql-operator]
  states: { mysql-operator: deleted }
  object: mysql.presslabs.org/v1alpha1 MysqlCluster databases/db-cluster
  deleted: 1500
  keys: [mysql.presslabs.org/registered-in-orchestrator]
  manager: mysql-operator
  status: { readyNodes: 1 }
  condition: { type: Ready, status: 'True', reason: StatefulSetReady, message: StatefulSet is ready }

- report: operator-framework/operator-sdk/issues/3967
  cause: All of lbconfig-operator's manifests were deleted in one go, its CRD among them, while an instance was left.
  destroys: the configuration on the external load balancer
  installs: [rabbitmq-cluster]
  object: lb.lbconfig.io/v1 ExternalLoadBalancer lbconfig-operator-system/externalloadbalancer-master-sample
  why: crd
  deleted: 8
  keys: [finalizer.lb.lbconfig.io]
  manager: manager
  status: { numnodes: 3 }
