# What each product puts in a cluster, cut down to its workloads and its rights to write the kinds in
# reports/. The names follow the projects' own manifests and defaults, as far as those were found.
#
#   workloads  By name. `account` defaults to the name, `kind` to Deployment. `lease` is one that its Pod holds,
#              as `[namespace/]name`, and `manager` the field manager under which it renews that.
#   rights     `<subject>[ in <namespace>]: <verbs> <resources...>`. A subject is a ServiceAccount of the
#              product's namespace, or `User=...` or `Group=...`. `cluster-admin` binds that role.

# The background: what an ordinary cluster has, whatever the incident.

argocd:
  background: true
  namespace: argocd
  workloads:
    argocd-application-controller: { kind: StatefulSet, image: argoproj/argocd }
    argocd-applicationset-controller: { image: argoproj/argocd }
    argocd-server: { image: argoproj/argocd }
  rights:
    argocd-application-controller: '* *.*'
    argocd-applicationset-controller: update,patch applications.argoproj.io
    argocd-server: patch *.*

velero:
  background: true
  namespace: velero
  workloads:
    velero: { image: velero/velero }
    node-agent: { kind: DaemonSet, account: velero, image: velero/velero }
  rights:
    velero: cluster-admin

monitoring:
  background: true
  namespace: monitoring
  workloads:
    prometheus-operator: { image: prometheus-operator/prometheus-operator, container: prometheus-operator }
    prometheus-k8s: { kind: StatefulSet, image: prometheus/prometheus }
    kube-state-metrics: { image: kube-state-metrics/kube-state-metrics }
  rights:
    prometheus-operator: '* configmaps secrets services services/finalizers *.monitoring.coreos.com'

system:
  background: true
  namespace: kube-system
  workloads:
    coredns: { image: coredns/coredns }
    kube-proxy: { kind: DaemonSet, image: kube-proxy }
    cluster-autoscaler:
      { image: autoscaling/cluster-autoscaler, lease: cluster-autoscaler, manager: cluster-autoscaler }
  rights:
    cluster-autoscaler: update nodes pods/status
    Group=platform-admins: cluster-admin

# The products.

ack-s3:
  namespace: ack-system
  workloads:
    ack-s3-controller: { image: aws-controllers-k8s/s3-controller }
  rights:
    ack-s3-controller: update,patch buckets.s3.services.k8s.aws buckets.s3.services.k8s.aws/status

ako:
  namespace: avi-system
  workloads:
    ako: { kind: StatefulSet, account: ako-sa, image: avinetworks/ako, container: ako }
  rights:
    ako-sa: update,patch services services/status ingresses.networking.k8s.io ingresses.networking.k8s.io/status hostrules.ako.vmware.com hostrules.ako.vmware.com/status httprules.ako.vmware.com httprules.ako.vmware.com/status

aks:
  namespace: kube-system
  workloads:
    cloud-node-manager:
      { kind: DaemonSet, image: oss/kubernetes/azure-cloud-node-manager, container: cloud-node-manager }
    csi-azuredisk-node:
      {
        kind: DaemonSet,
        account: csi-azuredisk-node-sa,
        image: oss/kubernetes-csi/azuredisk-csi,
        container: azuredisk,
      }
    konnectivity-agent: { image: oss/kubernetes/apiserver-network-proxy/agent, container: konnectivity-agent }
  rights:
    cloud-node-manager: update,patch nodes nodes/status
    User=aksService: cluster-admin

app-mesh:
  namespace: appmesh-system
  workloads:
    appmesh-controller:
      {
        image: amazon/appmesh-controller,
        container: controller,
        lease: appmesh-controller-leader-election,
        manager: controller,
      }
  rights:
    appmesh-controller: create,delete,update,patch pods/status meshes.appmesh.k8s.aws virtualnodes.appmesh.k8s.aws virtualnodes.appmesh.k8s.aws/status virtualservices.appmesh.k8s.aws virtualrouters.appmesh.k8s.aws

arangodb:
  namespace: graph-staging
  workloads:
    arango-deployment-operator: { image: arangodb/kube-arangodb, container: operator }
  rights:
    arango-deployment-operator: get namespaces nodes persistentvolumes customresourcedefinitions.apiextensions.k8s.io

argo-workflows:
  namespace: argo
  workloads:
    workflow-controller:
      account: argo
      image: argoproj/workflow-controller
      container: workflow-controller
      lease: workflow-controller
      holder: ''
      manager: workflow-controller
    argo-server: { image: argoproj/argocli, container: argo-server }
  rights:
    argo: create,delete,update,patch pods persistentvolumeclaims workflows.argoproj.io cronworkflows.argoproj.io
    argo-server: create,delete,update,patch workflows.argoproj.io cronworkflows.argoproj.io sensors.argoproj.io

autoneg:
  namespace: autoneg-system
  workloads:
    autoneg-controller-manager:
      { image: gke-autoneg-controller, lease: 9fe89c94.controller.autoneg.dev, manager: manager }
  rights:
    autoneg-controller-manager: update,patch services services/status

aws-load-balancer:
  namespace: kube-system
  workloads:
    aws-load-balancer-controller:
      {
        image: eks/aws-load-balancer-controller,
        lease: aws-load-balancer-controller-leader,
        manager: controller,
      }
  rights:
    aws-load-balancer-controller: update,patch services ingresses.networking.k8s.io ingresses.networking.k8s.io/status

awx:
  namespace: awx
  workloads:
    awx-operator-controller-manager:
      { image: ansible/awx-operator, container: awx-manager, lease: awx-operator, manager: ansible-operator }
    awx: { image: ansible/awx, container: awx-web }
    awx-postgres: { kind: StatefulSet, account: default, image: postgres, container: postgres }
  rights:
    awx-operator-controller-manager in awx: '* pods services serviceaccounts persistentvolumeclaims configmaps secrets deployments.apps statefulsets.apps ingresses.networking.k8s.io routes.route.openshift.io roles.rbac.authorization.k8s.io *.awx.ansible.com'
    awx in awx: create,delete,update,patch pods

azure-service-operator:
  namespace: azureserviceoperator-system
  workloads:
    azureserviceoperator-controller-manager:
      account: azureserviceoperator-default
      image: k8s/azureserviceoperator
      lease: controllers-leader-election-azinfra-generated
      manager: aso-controller
  rights:
    azureserviceoperator-default: create,delete,update,patch secrets configmaps roleassignments.authorization.azure.com roleassignments.authorization.azure.com/status roleassignments.authorization.azure.com/finalizers resourcegroups.resources.azure.com storageaccounts.storage.azure.com managedclusters.containerservice.azure.com virtualnetworks.network.azure.com

cass-operator:
  namespace: cassandra
  workloads:
    cass-operator: { image: datastax/cass-operator, container: cass-operator }
    cluster1-dc1-default-sts:
      { kind: StatefulSet, account: default, image: datastax/cassandra-mgmtapi-3_11_7, container: cassandra }
  rights:
    cass-operator in cassandra: '* pods services persistentvolumeclaims secrets statefulsets.apps *.cassandra.datastax.com'

cert-manager:
  namespace: cert-manager
  workloads:
    cert-manager:
      image: jetstack/cert-manager-controller
      lease: kube-system/cert-manager-controller
      holder: -external-cert-manager-controller
      manager: cert-manager-leader-election
    cert-manager-cainjector:
      image: jetstack/cert-manager-cainjector
      lease: kube-system/cert-manager-cainjector-leader-election
      manager: cainjector
    cert-manager-webhook: { image: jetstack/cert-manager-webhook }
  rights:
    cert-manager: update,patch ingresses.networking.k8s.io challenges.acme.cert-manager.io challenges.acme.cert-manager.io/status

chaos-mesh:
  namespace: chaos-mesh
  workloads:
    chaos-controller-manager:
      {
        image: chaos-mesh/chaos-mesh,
        container: chaos-mesh,
        lease: chaos-mesh,
        manager: chaos-controller-manager,
      }
    chaos-daemon: { kind: DaemonSet, image: chaos-mesh/chaos-daemon, container: chaos-daemon }
    chaos-dashboard: { image: chaos-mesh/chaos-dashboard, container: chaos-dashboard }
    chaos-dns-server: { image: chaos-mesh/chaos-coredns, container: chaos-dns-server }
  rights:
    chaos-controller-manager: delete,update,patch pods configmaps secrets *.chaos-mesh.org
    chaos-dashboard: '* *.chaos-mesh.org'

chaosblade:
  namespace: chaosblade
  workloads:
    chaosblade-operator: { account: chaosblade, image: chaosbladeio/chaosblade-operator }
    chaosblade-tool: { kind: DaemonSet, account: chaosblade, image: chaosbladeio/chaosblade-tool }
  rights:
    chaosblade: '* pods chaosblades.chaosblade.io chaosblades.chaosblade.io/status'

clickhouse:
  namespace: posthog
  workloads:
    clickhouse-operator: { image: altinity/clickhouse-operator }
  rights:
    clickhouse-operator: update,patch clickhouseinstallations.clickhouse.altinity.com clickhouseinstallations.clickhouse.altinity.com/status

cloud-provider-openstack:
  namespace: kube-system
  workloads:
    openstack-cloud-controller-manager:
      kind: DaemonSet
      account: cloud-controller-manager
      image: provider-os/openstack-cloud-controller-manager
      container: openstack-cloud-controller-manager
      lease: cloud-controller-manager
      manager: openstack-cloud-controller-manager
    csi-cinder-controllerplugin:
      account: csi-cinder-controller-sa
      image: provider-os/cinder-csi-plugin
      container: cinder-csi-plugin
      lease: cinder-csi-openstack-org
      manager: csi-provisioner
    csi-cinder-nodeplugin:
      {
        kind: DaemonSet,
        account: csi-cinder-node-sa,
        image: provider-os/cinder-csi-plugin,
        container: cinder-csi-plugin,
      }
  rights:
    cloud-controller-manager: update,patch nodes nodes/status services services/status persistentvolumes
    csi-cinder-controller-sa: update,patch persistentvolumes persistentvolumeclaims volumeattachments.storage.k8s.io

cloudnative-pg:
  namespace: cnpg-system
  workloads:
    cnpg-cloudnative-pg: { image: cloudnative-pg/cloudnative-pg }
    plugin-barman-cloud: { image: cloudnative-pg/plugin-barman-cloud, container: barman-cloud }
  rights:
    cnpg-cloudnative-pg: create,delete,update,patch services secrets configmaps pods persistentvolumeclaims deployments.apps jobs.batch poddisruptionbudgets.policy clusters.postgresql.cnpg.io databases.postgresql.cnpg.io poolers.postgresql.cnpg.io volumesnapshots.snapshot.storage.k8s.io
    plugin-barman-cloud: create,delete,update,patch objectstores.barmancloud.cnpg.io roles.rbac.authorization.k8s.io rolebindings.rbac.authorization.k8s.io

cluster-api:
  namespace: capi-system
  workloads:
    capi-controller-manager:
      {
        account: capi-manager,
        image: cluster-api/cluster-api-controller,
        lease: controller-leader-election-capi,
        manager: manager,
      }
  rights:
    capi-manager: create,delete,update,patch secrets clusters.cluster.x-k8s.io clusters.cluster.x-k8s.io/status clusters.cluster.x-k8s.io/finalizers machines.cluster.x-k8s.io *.infrastructure.cluster.x-k8s.io *.bootstrap.cluster.x-k8s.io *.controlplane.cluster.x-k8s.io

cluster-api-bootstrap:
  namespace: capi-kubeadm-bootstrap-system
  workloads:
    capi-kubeadm-bootstrap-controller-manager:
      account: capi-kubeadm-bootstrap-manager
      image: cluster-api/kubeadm-bootstrap-controller
      lease: kubeadm-bootstrap-manager-leader-election-capi
      manager: manager
  rights:
    capi-kubeadm-bootstrap-manager: create,delete,update,patch secrets configmaps kubeadmconfigs.bootstrap.cluster.x-k8s.io

cluster-api-control-plane:
  namespace: capi-kubeadm-control-plane-system
  workloads:
    capi-kubeadm-control-plane-controller-manager:
      account: capi-kubeadm-control-plane-manager
      image: cluster-api/kubeadm-control-plane-controller
      lease: kubeadm-control-plane-manager-leader-election-capi
      manager: manager
  rights:
    capi-kubeadm-control-plane-manager: create,delete,update,patch secrets machines.cluster.x-k8s.io *.infrastructure.cluster.x-k8s.io *.bootstrap.cluster.x-k8s.io *.controlplane.cluster.x-k8s.io

cluster-api-docker:
  namespace: capd-system
  workloads:
    capd-controller-manager:
      {
        account: capd-manager,
        image: k8s-staging-cluster-api/capd-manager,
        lease: controller-leader-election-capd,
        manager: manager,
      }
  rights:
    capd-manager: create,delete,update,patch dockerclusters.infrastructure.cluster.x-k8s.io dockermachines.infrastructure.cluster.x-k8s.io

cluster-api-openstack:
  namespace: capo-system
  workloads:
    capo-controller-manager:
      {
        account: capo-manager,
        image: capi-openstack/capi-openstack-controller,
        lease: controller-leader-election-capo,
        manager: manager,
      }
  rights:
    capo-manager: create,delete,update,patch openstackclusters.infrastructure.cluster.x-k8s.io openstackclusters.infrastructure.cluster.x-k8s.io/status openstackmachines.infrastructure.cluster.x-k8s.io

clustersecret:
  namespace: clustersecret
  workloads:
    clustersecret:
      { account: clustersecret-account, image: clustersecret/clustersecret, container: clustersecret }
  rights:
    clustersecret-account: patch clustersecrets.clustersecret.io clusterkopfpeerings.clustersecret.io namespaces secrets

config-connector:
  namespace: cnrm-system
  workloads:
    cnrm-controller-manager: { kind: StatefulSet, image: cnrm/controller }
    cnrm-deletiondefender: { kind: StatefulSet, image: cnrm/deletiondefender }
    cnrm-resource-stats-recorder: { image: cnrm/recorder }
  rights:
    cnrm-controller-manager: update,patch *.container.cnrm.cloud.google.com
    cnrm-deletiondefender: update,patch *.container.cnrm.cloud.google.com
    cnrm-resource-stats-recorder: update,patch *.container.cnrm.cloud.google.com

crossplane:
  namespace: crossplane-system
  workloads:
    crossplane: { image: crossplane/crossplane, lease: crossplane-leader-election-core, manager: crossplane }
    crossplane-rbac-manager:
      {
        account: rbac-manager,
        image: crossplane/crossplane,
        lease: crossplane-leader-election-rbac,
        manager: crossplane,
      }
  rights:
    crossplane: '* postgresqlinstances.database.example.org postgresqlinstances.database.example.org/status *.database.gcp.crossplane.io'

crossplane-gcp:
  namespace: crossplane-system
  workloads:
    provider-gcp-5c7f9a1b2d3e: { image: crossplane/provider-gcp-controller }
  rights:
    provider-gcp-5c7f9a1b2d3e: update,patch cloudsqlinstances.database.gcp.crossplane.io cloudsqlinstances.database.gcp.crossplane.io/status

csi-ebs:
  namespace: kube-system
  workloads:
    ebs-csi-controller:
      {
        image: aws-ebs-csi-driver,
        container: csi-provisioner,
        lease: ebs-csi-aws-com,
        manager: csi-provisioner,
      }
  rights:
    ebs-csi-controller: update,patch persistentvolumes persistentvolumeclaims

csi-nfs:
  namespace: kube-system
  workloads:
    csi-nfs-controller:
      account: csi-nfs-controller-sa
      image: sig-storage/nfsplugin
      container: csi-provisioner
      lease: nfs-csi-k8s-io
      manager: csi-provisioner
    csi-nfs-node: { kind: DaemonSet, image: sig-storage/nfsplugin }
  rights:
    csi-nfs-controller-sa: update persistentvolumeclaims

datadog-agent:
  namespace: datadog
  workloads:
    datadog-agent: { kind: DaemonSet, image: datadoghq/agent, container: agent }
    datadog-cluster-agent:
      image: datadoghq/cluster-agent
      container: cluster-agent
      lease: datadog-leader-election
      holder: ''
      manager: datadog-cluster-agent
  rights:
    datadog-agent: get nodes/metrics nodes/spec nodes/proxy endpoints
    datadog-cluster-agent: create,update mutatingwebhookconfigurations.admissionregistration.k8s.io datadogmetrics.datadoghq.com/status
    datadog-cluster-agent in datadog: create,update configmaps secrets leases.coordination.k8s.io

datadog-operator:
  namespace: datadog
  workloads:
    datadog-operator:
      {
        image: datadoghq/operator,
        container: datadog-operator,
        lease: datadog-operator-lock,
        manager: manager,
      }
  rights:
    datadog-operator: create,delete,update,patch secrets configmaps services deployments.apps daemonsets.apps clusterroles.rbac.authorization.k8s.io datadogagents.datadoghq.com datadogagents.datadoghq.com/status datadogagents.datadoghq.com/finalizers datadogmonitors.datadoghq.com

envoy-gateway:
  namespace: envoy-gateway-system
  workloads:
    envoy-gateway:
      {
        image: envoyproxy/gateway,
        container: envoy-gateway,
        lease: 5b9825d2.gateway.envoyproxy.io,
        manager: envoy-gateway,
      }
    envoy-default-eg-e41e7b31: { image: envoyproxy/envoy, container: envoy }
  rights:
    envoy-gateway: update,patch gatewayclasses.gateway.networking.k8s.io gatewayclasses.gateway.networking.k8s.io/status gateways.gateway.networking.k8s.io/status

external-secrets:
  namespace: external-secrets
  workloads:
    external-secrets: { image: external-secrets/external-secrets, container: external-secrets }
    external-secrets-cert-controller: { image: external-secrets/external-secrets, container: cert-controller }
    external-secrets-webhook: { image: external-secrets/external-secrets, container: webhook }
  rights:
    external-secrets: update,patch namespaces secrets externalsecrets.external-secrets.io clusterexternalsecrets.external-secrets.io clusterexternalsecrets.external-secrets.io/finalizers secretstores.external-secrets.io pushsecrets.external-secrets.io generatorstates.generators.external-secrets.io
    external-secrets-cert-controller: update,patch secrets customresourcedefinitions.apiextensions.k8s.io validatingwebhookconfigurations.admissionregistration.k8s.io

flink:
  namespace: default
  workloads:
    flink-kubernetes-operator: { account: flink-operator, image: apache/flink-kubernetes-operator }
  rights:
    flink-operator in flink: update,patch flinkdeployments.flink.apache.org flinkdeployments.flink.apache.org/status

fluent-bit:
  namespace: logging
  workloads:
    fluent-bit: { kind: DaemonSet, image: kubesphere/fluent-bit, container: fluent-bit }
  rights:
    fluent-bit: get pods

fluent-operator:
  namespace: logging
  workloads:
    fluent-operator: { image: kubesphere/fluent-operator, container: fluent-operator }
  rights:
    fluent-operator: create,delete,update,patch secrets services serviceaccounts daemonsets.apps fluentbits.fluentbit.fluent.io fluentds.fluentd.fluent.io

fluid:
  namespace: fluid-system
  workloads:
    dataset-controller:
      {
        image: fluidcloudnative/dataset-controller,
        lease: dataset.data.fluid.io,
        manager: dataset-controller,
      }
    thinruntime-controller:
      {
        image: fluidcloudnative/thinruntime-controller,
        lease: thin.data.fluid.io,
        manager: thinruntime-controller,
      }
    alluxioruntime-controller: { image: fluidcloudnative/alluxioruntime-controller }
    juicefsruntime-controller: { image: fluidcloudnative/juicefsruntime-controller }
    fluidapp-controller:
      {
        image: fluidcloudnative/application-controller,
        lease: fluidapp.data.fluid.io,
        manager: fluidapp-controller,
      }
    fluid-webhook: { image: fluidcloudnative/fluid-webhook }
    csi-nodeplugin-fluid:
      { kind: DaemonSet, account: fluid-csi, image: fluidcloudnative/fluid-csi, container: plugins }
  rights:
    dataset-controller: '* datasets.data.fluid.io datasets.data.fluid.io/status dataloads.data.fluid.io alluxioruntimes.data.fluid.io juicefsruntimes.data.fluid.io thinruntimes.data.fluid.io thinruntimes.data.fluid.io/status daemonsets.apps statefulsets.apps'
    thinruntime-controller: '* thinruntimes.data.fluid.io thinruntimes.data.fluid.io/status thinruntimeprofiles.data.fluid.io alluxioruntimes.data.fluid.io juicefsruntimes.data.fluid.io datasets.data.fluid.io datasets.data.fluid.io/status configmaps persistentvolumeclaims daemonsets.apps statefulsets.apps'
    alluxioruntime-controller: '* alluxioruntimes.data.fluid.io alluxioruntimes.data.fluid.io/status datasets.data.fluid.io datasets.data.fluid.io/status configmaps daemonsets.apps statefulsets.apps'
    juicefsruntime-controller: '* juicefsruntimes.data.fluid.io juicefsruntimes.data.fluid.io/status datasets.data.fluid.io datasets.data.fluid.io/status configmaps daemonsets.apps statefulsets.apps'
    fluidapp-controller: update pods
    fluid-webhook: patch mutatingwebhookconfigurations.admissionregistration.k8s.io
    fluid-csi: get datasets.data.fluid.io thinruntimes.data.fluid.io persistentvolumes

flux:
  namespace: gitops
  workloads:
    kustomize-controller: { image: fluxcd/kustomize-controller }
    helm-controller: { image: fluxcd/helm-controller }
    source-controller: { image: fluxcd/source-controller }
    notification-controller: { image: fluxcd/notification-controller }
  rights:
    kustomize-controller: cluster-admin
    helm-controller: cluster-admin
    source-controller: '* configmaps *.source.toolkit.fluxcd.io *.kustomize.toolkit.fluxcd.io *.helm.toolkit.fluxcd.io *.notification.toolkit.fluxcd.io'
    notification-controller: '* configmaps *.source.toolkit.fluxcd.io *.kustomize.toolkit.fluxcd.io *.helm.toolkit.fluxcd.io *.notification.toolkit.fluxcd.io'

gardener-provider-aws:
  namespace: extension-provider-aws-7xk2m
  workloads:
    gardener-extension-provider-aws:
      image: gardener/extensions/provider-aws
      container: gardener-extension-provider-aws
      lease: provider-aws-leader-election
      manager: gardener-extension-provider-aws
  rights:
    gardener-extension-provider-aws: '* secrets configmaps services deployments.apps workers.extensions.gardener.cloud infrastructures.extensions.gardener.cloud *.machine.sapcloud.io'

gardener-seed:
  namespace: garden
  workloads:
    gardenlet:
      {
        image: gardener/gardenlet,
        container: gardenlet,
        lease: gardenlet-leader-election,
        manager: gardenlet,
      }
    etcd-druid:
      { image: gardener/etcd-druid, container: etcd-druid, lease: druid-leader-election, manager: etcd-druid }
  rights:
    gardenlet: '* *.*'
    etcd-druid: create,delete,update,patch services configmaps statefulsets.apps etcds.druid.gardener.cloud

gardener-shoot:
  namespace: shoot--foo--bar
  workloads:
    machine-controller-manager:
      image: gardener/machine-controller-manager
      container: machine-controller-manager
      lease: machine-controller-manager
      manager: machine-controller-manager
    kube-apiserver: { account: default, image: kube-apiserver, container: kube-apiserver }
    etcd-main: { kind: StatefulSet, account: default, image: gardener/etcd, container: etcd }
  rights:
    machine-controller-manager: '* secrets configmaps machinedeployments.machine.sapcloud.io machinedeployments.machine.sapcloud.io/status machinesets.machine.sapcloud.io machines.machine.sapcloud.io'

garo:
  namespace: github-actions-runner-operator
  workloads:
    github-actions-runner-operator:
      { image: evryfs/github-actions-runner-operator, lease: 4ef9cd91.tietoevry.com, manager: manager }
  rights:
    github-actions-runner-operator: '* pods'

gce-pd-csi:
  namespace: kube-system
  workloads:
    csi-gce-pd-controller:
      account: csi-gce-pd-controller-sa
      image: sig-storage/csi-provisioner
      container: csi-provisioner
      lease: pd-csi-storage-gke-io
      manager: csi-provisioner
  rights:
    csi-gce-pd-controller-sa: create,delete,update,patch persistentvolumes persistentvolumeclaims volumeattachments.storage.k8s.io volumesnapshotcontents.snapshot.storage.k8s.io

gke:
  namespace: kube-system
  workloads:
    l7-default-backend: { account: default, image: ingress-gce-404-server-with-metrics }
  rights:
    User=system:controller:glbc: update,patch services servicenetworkendpointgroups.networking.gke.io

hazelcast:
  namespace: cache-nonprod
  workloads:
    hazelcast-platform-controller-manager:
      { image: hazelcast/hazelcast-platform-operator, lease: 8d830316.hazelcast.com, manager: manager }
    hazelcast-blue: { kind: StatefulSet, image: hazelcast/hazelcast, container: hazelcast }
  rights:
    hazelcast-platform-controller-manager: create,delete,update,patch services statefulsets.apps hazelcasts.hazelcast.com managementcenters.hazelcast.com managementcenters.hazelcast.com/status

istio:
  namespace: istio-system
  workloads:
    istiod:
      {
        image: istio/pilot,
        container: discovery,
        lease: istio-gateway-deployment-default,
        holder: '',
        manager: pilot-discovery,
      }
    istio-ingressgateway:
      { account: istio-ingressgateway-service-account, image: istio/proxyv2, container: istio-proxy }
  rights:
    istiod: update,patch configmaps services ingresses.networking.k8s.io/status workloadentries.networking.istio.io

istio-operator:
  namespace: istio-operator
  workloads:
    istio-operator: { image: istio/operator, container: istio-operator }
  rights:
    istio-operator: '* configmaps pods secrets services namespaces deployments.apps *.install.istio.io *.networking.istio.io *.security.istio.io'

k3s:
  namespace: kube-system
  workloads:
    local-path-provisioner:
      {
        account: local-path-provisioner-service-account,
        image: rancher/local-path-provisioner,
        container: local-path-provisioner,
      }
    metrics-server: { image: rancher/metrics-server, container: metrics-server }
    traefik: { image: rancher/library-traefik, container: traefik }
    svclb-traefik: { kind: DaemonSet, account: svclb, image: rancher/klipper-lb, container: lb-port-80 }
  rights:
    local-path-provisioner-service-account: '* endpoints persistentvolumes pods'
    traefik: update ingresses.networking.k8s.io/status
    User=system:k3s-controller: update,patch nodes
    User=k3s-cloud-controller-manager: '* nodes nodes/status services services/status'

k8ssandra:
  namespace: k8ssandra-operator
  workloads:
    k8ssandra-operator:
      {
        image: k8ssandra/k8ssandra-operator,
        container: k8ssandra-operator,
        lease: dcabfccc.k8ssandra.io,
        manager: manager,
      }
    k8ssandra-operator-cass-operator:
      {
        image: k8ssandra/cass-operator,
        container: cass-operator,
        lease: b569adb7.cassandra.datastax.com,
        manager: manager,
      }
    demo-dc1-default-sts:
      { kind: StatefulSet, account: default, image: k8ssandra/cass-management-api, container: cassandra }
  rights:
    k8ssandra-operator in k8ssandra-operator: create,delete,update,patch secrets configmaps services deployments.apps k8ssandraclusters.k8ssandra.io k8ssandraclusters.k8ssandra.io/status k8ssandraclusters.k8ssandra.io/finalizers cassandradatacenters.cassandra.datastax.com reapers.reaper.k8ssandra.io stargates.stargate.k8ssandra.io replicatedsecrets.replication.k8ssandra.io medusabackupjobs.medusa.k8ssandra.io
    k8ssandra-operator-cass-operator in k8ssandra-operator: create,delete,update,patch pods services secrets persistentvolumeclaims statefulsets.apps cassandradatacenters.cassandra.datastax.com cassandratasks.control.k8ssandra.io

kamaji:
  namespace: cozy-kamaji
  workloads:
    kamaji: { image: cozystack/kamaji, lease: kamaji.clastix.io, manager: kamaji }
  rights:
    kamaji: create,delete,update,patch secrets configmaps services deployments.apps ingresses.networking.k8s.io datastores.kamaji.clastix.io tenantcontrolplanes.kamaji.clastix.io tenantcontrolplanes.kamaji.clastix.io/status tenantcontrolplanes.kamaji.clastix.io/finalizers

kapp-controller:
  namespace: kapp-controller
  workloads:
    kapp-controller: { account: kapp-controller-sa, image: carvel-dev/kapp-controller }
  rights:
    kapp-controller-sa: '* apps.kappctrl.k14s.io apps.kappctrl.k14s.io/status'

karmada:
  namespace: karmada-system
  rights:
    # Karmada's own controllers run in the host cluster, and come as system:masters.
    Group=system:nodes: update,patch works.work.karmada.io works.work.karmada.io/status clusters.cluster.karmada.io/status

karpenter:
  namespace: karpenter
  workloads:
    karpenter-controller:
      {
        account: karpenter,
        image: karpenter/controller,
        lease: karpenter-leader-election,
        manager: controller,
      }
  rights:
    karpenter: update,patch nodes

keda:
  namespace: keda
  workloads:
    keda-operator: { image: kedacore/keda, lease: operator.keda.sh, manager: keda }
    keda-metrics-apiserver: { account: keda-operator, image: kedacore/keda-metrics-apiserver }
  rights:
    keda-operator: update,patch scaledobjects.keda.sh scaledobjects.keda.sh/status

kiali:
  namespace: istio-system
  workloads:
    kiali: { account: kiali-service-account, image: kiali/kiali, container: kiali }
  rights:
    kiali-service-account: patch pods services namespaces deployments.apps *.networking.istio.io *.security.istio.io

kiali-operator:
  namespace: kiali-operator
  workloads:
    kiali-operator:
      { image: kiali/kiali-operator, container: operator, lease: kiali-operator, manager: ansible-operator }
  rights:
    kiali-operator: create,delete,update,patch configmaps services serviceaccounts deployments.apps *.kiali.io

knative-eventing:
  namespace: knative-eventing
  workloads:
    eventing-controller:
      image: knative.dev/eventing/cmd/controller
      container: eventing-controller
      lease: controller.knative.dev.eventing.pkg.reconciler.subscription.reconciler.00-of-01
      manager: controller
    mt-broker-controller:
      account: eventing-controller
      image: knative.dev/eventing/cmd/mtchannel_broker
      container: mt-broker-controller
      lease: mt-broker-controller.knative.dev.eventing.pkg.reconciler.broker.reconciler.00-of-01
      manager: mtchannel_broker
    eventing-webhook: { image: knative.dev/eventing/cmd/webhook, container: eventing-webhook }
  rights:
    eventing-controller: create,delete,update,patch services configmaps deployments.apps brokers.eventing.knative.dev brokers.eventing.knative.dev/status triggers.eventing.knative.dev subscriptions.messaging.knative.dev
    eventing-webhook: update,patch secrets sinkbindings.sources.knative.dev

knative-kafka-broker:
  namespace: knative-eventing
  workloads:
    kafka-controller:
      image: knative.dev/eventing-kafka-broker/control-plane/cmd/kafka-controller
      container: controller
      lease: kafka-broker-controller.knative.dev.eventing-kafka-broker.control-plane.pkg.reconciler.broker.namespacedreconciler.00-of-01
      manager: kafka-controller
    kafka-webhook-eventing:
      {
        image: knative.dev/eventing-kafka-broker/control-plane/cmd/webhook-kafka,
        container: kafka-webhook-eventing,
      }
    kafka-broker-receiver:
      {
        account: knative-kafka-broker-data-plane,
        image: knative-kafka-broker-receiver,
        container: kafka-broker-receiver,
      }
    kafka-broker-dispatcher:
      {
        account: knative-kafka-broker-data-plane,
        image: knative-kafka-broker-dispatcher,
        container: kafka-broker-dispatcher,
      }
  rights:
    kafka-controller: update,patch configmaps services secrets deployments.apps brokers.eventing.knative.dev brokers.eventing.knative.dev/status brokers.eventing.knative.dev/finalizers triggers.eventing.knative.dev kafkachannels.messaging.knative.dev kafkasources.sources.knative.dev

kong:
  namespace: kong
  workloads:
    ingress-kong:
      account: kong-serviceaccount
      image: kong/kubernetes-ingress-controller
      container: ingress-controller
      lease: 5b374a9e.konghq.com
      manager: manager
  rights:
    kong-serviceaccount: update,patch secrets secrets/finalizers services endpoints ingresses.networking.k8s.io kongplugins.configuration.konghq.com kongconsumers.configuration.konghq.com tcpingresses.configuration.konghq.com

koperator:
  namespace: kafka
  workloads:
    kafka-operator-operator:
      {
        account: kafka-operator,
        image: banzaicloud/kafka-operator,
        lease: controller-leader-election-helper,
        manager: manager,
      }
    kafka-cruisecontrol:
      { account: default, image: banzaicloud/cruise-control, container: kafka-cruisecontrol }
  rights:
    kafka-operator: create,delete,update,patch pods services secrets configmaps persistentvolumeclaims deployments.apps certificates.cert-manager.io gateways.networking.istio.io kafkaclusters.kafka.banzaicloud.io kafkatopics.kafka.banzaicloud.io kafkatopics.kafka.banzaicloud.io/status kafkausers.kafka.banzaicloud.io

kserve:
  namespace: kserve
  workloads:
    kserve-controller-manager:
      { image: kserve/kserve-controller, lease: kserve-controller-manager-leader-lock, manager: manager }
    kserve-localmodel-controller-manager: { image: kserve/kserve-localmodel-controller }
  rights:
    kserve-controller-manager: create,delete,update,patch services deployments.apps ingresses.networking.k8s.io services.serving.knative.dev virtualservices.networking.istio.io inferenceservices.serving.kserve.io inferenceservices.serving.kserve.io/status inferenceservices.serving.kserve.io/finalizers
    kserve-localmodel-controller-manager: create,delete,update,patch persistentvolumes persistentvolumeclaims localmodelcaches.serving.kserve.io

kuadrant:
  namespace: kuadrant-system
  workloads:
    kuadrant-operator-controller-manager:
      { image: kuadrant/kuadrant-operator, lease: f139389e.kuadrant.io, manager: manager }
    authorino-operator:
      { image: kuadrant/authorino-operator, lease: aac3a15d.authorino.kuadrant.io, manager: manager }
    limitador-operator-controller-manager:
      { image: kuadrant/limitador-operator, lease: 3745a16e.kuadrant.io, manager: manager }
  rights:
    kuadrant-operator-controller-manager: create,delete,update,patch configmaps services deployments.apps kuadrants.kuadrant.io kuadrants.kuadrant.io/status kuadrants.kuadrant.io/finalizers authpolicies.kuadrant.io ratelimitpolicies.kuadrant.io authorinos.operator.authorino.kuadrant.io limitadors.limitador.kuadrant.io istiooperators.install.istio.io envoyfilters.networking.istio.io gateways.gateway.networking.k8s.io
    authorino-operator: create,delete,update,patch services configmaps deployments.apps authorinos.operator.authorino.kuadrant.io authconfigs.authorino.kuadrant.io
    limitador-operator-controller-manager: create,delete,update,patch services configmaps deployments.apps limitadors.limitador.kuadrant.io limitadors.limitador.kuadrant.io/status

kube-ovn:
  namespace: kube-system
  workloads:
    kube-ovn-controller:
      account: ovn
      image: kubeovn/kube-ovn
      container: kube-ovn-controller
      lease: kube-ovn-controller
      holder: ''
      manager: kube-ovn-controller
    ovn-central: { account: ovn-ovs, image: kubeovn/kube-ovn, container: ovn-central }
    ovs-ovn: { kind: DaemonSet, account: ovn-ovs, image: kubeovn/kube-ovn, container: openvswitch }
    kube-ovn-cni: { kind: DaemonSet, image: kubeovn/kube-ovn, container: cni-server }
    kube-ovn-pinger: { kind: DaemonSet, account: kube-ovn-app, image: kubeovn/kube-ovn, container: pinger }
    kube-ovn-monitor: { account: kube-ovn-app, image: kubeovn/kube-ovn, container: kube-ovn-monitor }
  rights:
    ovn: update,patch pods nodes services deployments.apps subnets.kubeovn.io subnets.kubeovn.io/status vpcs.kubeovn.io ips.kubeovn.io
    ovn-ovs: patch pods
    kube-ovn-cni: patch nodes pods ovn-eips.kubeovn.io

kuberay:
  namespace: ray-system
  workloads:
    kuberay-operator: { image: kuberay/operator, lease: ray-operator-leader, manager: kuberay-operator }
  rights:
    kuberay-operator: update,patch rayclusters.ray.io rayclusters.ray.io/status rayclusters.ray.io/finalizers

kubermatic:
  namespace: kubermatic
  workloads:
    kubermatic-operator: { image: kubermatic/kubermatic, container: operator }
    kubermatic-master-controller-manager:
      { account: kubermatic-master, image: kubermatic/kubermatic, container: controller-manager }
    kubermatic-seed-controller-manager:
      { account: kubermatic-seed, image: kubermatic/kubermatic, container: controller-manager }
    kubermatic-api: { account: kubermatic-master, image: kubermatic/kubermatic, container: api }
    kubermatic-dashboard: { account: default, image: kubermatic/dashboard, container: webserver }
  rights:
    kubermatic-operator: cluster-admin
    kubermatic-master: cluster-admin
    kubermatic-seed: cluster-admin

kubermatic-other-cluster:
  namespace: cluster-52rlpk7cvm
  workloads:
    usercluster-controller:
      account: kubermatic-usercluster-controller-manager
      image: kubermatic/kubermatic
      container: usercluster-controller
  rights:
    kubermatic-usercluster-controller-manager in cluster-52rlpk7cvm: update,patch secrets constraints.kubermatic.k8s.io

kueue:
  namespace: kueue-system
  workloads:
    kueue-controller-manager: { image: kueue/kueue, lease: c1f6bfd2.kueue.x-k8s.io, manager: kueue }
  rights:
    kueue-controller-manager: update,patch pods pods/status

kuik:
  namespace: kuik-system
  workloads:
    kube-image-keeper-controllers:
      { image: enix/kube-image-keeper, lease: a046788b.kuik.enix.io, manager: manager }
    kube-image-keeper-proxy:
      { kind: DaemonSet, account: kube-image-keeper-controllers, image: enix/kube-image-keeper }
  rights:
    kube-image-keeper-controllers: update,patch pods pods/finalizers cachedimages.kuik.enix.io

kyverno:
  namespace: kyverno
  workloads:
    kyverno-admission-controller: { image: kyverno/kyverno, lease: kyverno, manager: kyverno }

linkerd:
  namespace: linkerd
  workloads:
    linkerd-controller: { image: linkerd/controller, container: public-api }
    linkerd-destination: { image: linkerd/controller, container: destination }
    linkerd-identity: { image: linkerd/controller, container: identity }
    linkerd-proxy-injector: { image: linkerd/controller, container: proxy-injector }

longhorn:
  namespace: longhorn-system
  rights:
    longhorn-service-account: '* engineimages.longhorn.io engineimages.longhorn.io/status'
    longhorn-support-bundle: cluster-admin

machine-controller-manager:
  # What a Gardener shoot shows. The controller runs in the seed, with a token of this account.
  namespace: kube-system
  workloads:
    node-problem-detector:
      {
        kind: DaemonSet,
        image: node-problem-detector/node-problem-detector,
        container: node-problem-detector,
      }
    apiserver-proxy: { kind: DaemonSet, image: gardener/apiserver-proxy, container: sidecar }
    vpn-shoot: { image: gardener/vpn-client, container: vpn-shoot }
  rights:
    machine-controller-manager: update,patch,delete nodes nodes/status endpoints pods persistentvolumes persistentvolumeclaims
    node-problem-detector: patch nodes/status

metacontroller:
  namespace: metacontroller
  workloads:
    metacontroller: { kind: StatefulSet, image: metacontroller/metacontroller, container: metacontroller }
  rights:
    metacontroller: '* *.*'

metal3:
  namespace: baremetal-operator-system
  workloads:
    baremetal-operator-controller-manager:
      { image: metal3-io/baremetal-operator, lease: baremetal-operator, manager: baremetal-operator }
  rights:
    baremetal-operator-controller-manager: update,patch baremetalhosts.metal3.io baremetalhosts.metal3.io/status

mondoo:
  namespace: mondoo-operator
  workloads:
    mondoo-operator-controller-manager:
      { image: mondoohq/mondoo-operator, lease: 60679458.mondoo.com, manager: mondoo-operator }
    mondoo-client-scan-api:
      { account: mondoo-operator-k8s-resources-scanning, image: mondoo/cnspec, container: cnspec }
    mondoo-client-webhook-manager:
      { account: mondoo-operator-webhook, image: mondoohq/mondoo-operator, container: webhook }
  rights:
    mondoo-operator-controller-manager: update configmaps services deployments.apps cronjobs.batch certificates.cert-manager.io validatingwebhookconfigurations.admissionregistration.k8s.io mondooauditconfigs.k8s.mondoo.com mondooauditconfigs.k8s.mondoo.com/status mondooauditconfigs.k8s.mondoo.com/finalizers
    mondoo-operator-k8s-resources-scanning: watch *.*

mongodb-atlas:
  namespace: mongodb-atlas-system
  workloads:
    mongodb-atlas-operator:
      { image: mongodb/mongodb-atlas-kubernetes-operator, lease: 06d035fb.mongodb.com, manager: manager }
  rights:
    mongodb-atlas-operator: create,delete,update,patch secrets atlasprojects.atlas.mongodb.com atlasprojects.atlas.mongodb.com/status atlasclusters.atlas.mongodb.com atlasdatabaseusers.atlas.mongodb.com

movetokube-postgres:
  namespace: operators
  workloads:
    ext-postgres-operator: { image: movetokube/postgres-operator, container: ext-postgres-operator }
  rights:
    ext-postgres-operator: '* pods services persistentvolumeclaims configmaps secrets deployments.apps statefulsets.apps *.db.movetokube.com'

multus:
  namespace: kube-system
  workloads:
    kube-multus-ds:
      { kind: DaemonSet, account: multus, image: k8snetworkplumbingwg/multus-cni, container: kube-multus }
  rights:
    multus: update pods pods/status *.k8s.cni.cncf.io

mysql-operator:
  namespace: databases
  workloads:
    mysql-operator: { kind: StatefulSet, image: presslabs/mysql-operator, container: operator }
    db-cluster-mysql: { kind: StatefulSet, account: db-cluster, image: percona, container: mysql }
  rights:
    mysql-operator: update,patch mysqlclusters.mysql.presslabs.org mysqlclusters.mysql.presslabs.org/status statefulsets.apps configmaps secrets services pods persistentvolumeclaims

nginx-operator:
  namespace: nginx-operator-system
  workloads:
    nginx-operator-controller-manager: { account: default, image: example/nginx-operator }
  rights:
    default: '* secrets services serviceaccounts deployments.apps nginxs.example.com nginxs.example.com/status'

nginx-release:
  namespace: default
  workloads:
    landing-nginx: { image: nginx, container: nginx }

ngrok:
  namespace: arcade
  workloads:
    ngrok-operator-manager:
      { account: ngrok-operator, image: ngrok/ngrok-operator, container: ngrok-operator }
    ngrok-operator-agent: { image: ngrok/ngrok-operator, container: agent }
  rights:
    ngrok-operator: update ingresses.networking.k8s.io ingresses.networking.k8s.io/status services services/status configmaps namespaces domains.ingress.k8s.ngrok.com gateways.gateway.networking.k8s.io
    ngrok-operator-agent: update,patch tunnels.ingress.k8s.ngrok.com tunnels.ingress.k8s.ngrok.com/status

noobaa:
  namespace: noobaa
  workloads:
    noobaa-operator: { account: noobaa, image: noobaa/noobaa-operator }
    noobaa-core: { kind: StatefulSet, account: noobaa, image: noobaa/noobaa-core }
  rights:
    noobaa in noobaa: '* *.noobaa.io'

numaflow:
  namespace: numaplane-system
  workloads:
    numaflow-controller:
      account: numaflow-sa
      image: numaproj/numaflow
      container: controller-manager
      lease: numaflow-controller-lock
      manager: numaflow
    numaflow-server: { account: numaflow-server-sa, image: numaproj/numaflow, container: main }
    numaflow-dex-server: { image: dexidp/dex, container: dex }
    isbsvc-test-isbservice-rollout-0-js: { kind: StatefulSet, account: default, image: nats, container: main }
  rights:
    numaflow-sa in numaplane-system: create,delete,update,patch pods services configmaps secrets deployments.apps statefulsets.apps jobs.batch pipelines.numaflow.numaproj.io pipelines.numaflow.numaproj.io/status pipelines.numaflow.numaproj.io/finalizers vertices.numaflow.numaproj.io interstepbufferservices.numaflow.numaproj.io
    numaflow-server-sa in numaplane-system: create,delete,update,patch pipelines.numaflow.numaproj.io pipelines.numaflow.numaproj.io/status pipelines.numaflow.numaproj.io/finalizers vertices.numaflow.numaproj.io interstepbufferservices.numaflow.numaproj.io

numaplane:
  namespace: numaplane-system
  workloads:
    numaplane-controller-manager:
      account: numaplane-sa
      image: numaproj/numaplane-controller
      lease: numaplane-controller-lock
      manager: manager
  rights:
    numaplane-sa: '* configmaps serviceaccounts deployments.apps poddisruptionbudgets.policy *.numaflow.numaproj.io *.numaplane.numaproj.io'

ods-pipeline:
  namespace: foo-cd
  workloads:
    ods-pipeline: { account: pipeline, image: ods-pipeline/ods-pipeline-manager, container: pipeline-manager }
  rights:
    pipeline in foo-cd: edit

onepassword-connect:
  namespace: onepassword
  workloads:
    onepassword-connect: { account: default, image: 1password/connect-api, container: connect-api }

onepassword-operator:
  namespace: preview-418
  workloads:
    onepassword-connect-operator:
      { image: 1password/onepassword-operator, container: onepassword-connect-operator }
  rights:
    onepassword-connect-operator: create,delete,update,patch pods services persistentvolumeclaims configmaps secrets namespaces deployments.apps statefulsets.apps *.onepassword.com

open-cluster-management:
  namespace: open-cluster-management-hub
  workloads:
    cluster-manager-registration-controller:
      account: registration-controller-sa
      image: open-cluster-management/registration
      lease: registration-controller-lock
      manager: registration
  rights:
    registration-controller-sa: update,patch manifestworks.work.open-cluster-management.io manifestworks.work.open-cluster-management.io/status
    Group=system:open-cluster-management:edge-1 in edge-1: update,patch manifestworks.work.open-cluster-management.io manifestworks.work.open-cluster-management.io/status

openelb:
  namespace: openelb-system
  workloads:
    openelb-0cb15g-manager:
      { account: openelb-admission, image: kubesphere/openelb, container: openelb-manager }
    openelb-keepalive-vip:
      {
        kind: DaemonSet,
        account: kube-keepalived-vip,
        image: aledbf/kube-keepalived-vip,
        container: openelb-keepalive-vip,
      }
  rights:
    openelb-admission: create,delete,update,patch services services/status services/finalizers daemonsets.apps deployments.apps eips.network.kubesphere.io bgppeers.network.kubesphere.io

opensearch:
  namespace: opensearch
  workloads:
    opensearch-operator-controller-manager:
      image: opensearchproject/opensearch-operator
      container: operator-controller-manager
      lease: a867c7dc.opensearch.opster.io
      manager: manager
    logs-masters:
      { kind: StatefulSet, account: logs, image: opensearchproject/opensearch, container: opensearch }
    logs-dashboards: { account: logs, image: opensearchproject/opensearch-dashboards, container: dashboards }
  rights:
    opensearch-operator-controller-manager: update,patch opensearchroles.opensearch.opster.io opensearchroles.opensearch.opster.io/status opensearchclusters.opensearch.opster.io statefulsets.apps secrets services

openshift-ingress-operator:
  namespace: openshift-ingress-operator
  workloads:
    ingress-operator: { image: openshift/cluster-ingress-operator, container: ingress-operator }
  rights:
    ingress-operator: '* services configmaps secrets deployments.apps routes.route.openshift.io dnsrecords.ingress.operator.openshift.io ingresscontrollers.operator.openshift.io ingresscontrollers.operator.openshift.io/status'

openshift-router:
  namespace: openshift-ingress
  workloads:
    router-default: { account: router, image: openshift/haproxy-router, container: router }
  rights:
    router: update routes.route.openshift.io/status

opentelemetry:
  namespace: opentelemetry-operator-system
  workloads:
    opentelemetry-operator-controller-manager:
      { image: open-telemetry/opentelemetry-operator/opentelemetry-operator }
  rights:
    opentelemetry-operator-controller-manager: update,patch opentelemetrycollectors.opentelemetry.io opentelemetrycollectors.opentelemetry.io/status opentelemetrycollectors.opentelemetry.io/finalizers instrumentations.opentelemetry.io configmaps pods services serviceaccounts deployments.apps servicemonitors.monitoring.coreos.com ingresses.networking.k8s.io

opentelemetry-collector:
  namespace: telemetry
  workloads:
    gateway-collector:
      {
        image: open-telemetry/opentelemetry-collector-releases/opentelemetry-collector,
        container: otc-container,
      }

ops-automation:
  namespace: ops-automation-system
  workloads:
    ops-automation-controller-manager:
      { image: platform/ops-automation, lease: ops-automation, manager: ansible-operator }
  rights:
    ops-automation-controller-manager: create,delete,update,patch secrets pods pods/exec pods/log deployments.apps daemonsets.apps statefulsets.apps

pulumi:
  namespace: pulumi-kubernetes-operator
  workloads:
    pulumi-kubernetes-operator-controller-manager:
      account: controller-manager
      image: pulumi/pulumi-kubernetes-operator
      lease: operator.pulumi.com
      manager: manager
  rights:
    controller-manager: update,patch stacks.pulumi.com stacks.pulumi.com/status stacks.pulumi.com/finalizers programs.pulumi.com workspaces.auto.pulumi.com updates.auto.pulumi.com statefulsets.apps pods services

rabbitmq-cluster:
  namespace: rabbitmq-system
  workloads:
    rabbitmq-cluster-operator:
      {
        image: rabbitmqoperator/cluster-operator,
        lease: rabbitmq-cluster-operator-leader-election,
        manager: manager,
      }
  rights:
    rabbitmq-cluster-operator: update services pods serviceaccounts rabbitmqclusters.rabbitmq.com

rabbitmq-topology:
  namespace: rabbitmq-system
  workloads:
    messaging-topology-operator:
      image: rabbitmqoperator/messaging-topology-operator
      lease: messaging-topology-operator-leader-election
      manager: manager
  rights:
    messaging-topology-operator: update,patch users.rabbitmq.com users.rabbitmq.com/status bindings.rabbitmq.com bindings.rabbitmq.com/status

rancher:
  namespace: cattle-rancher
  workloads:
    rancher: { image: rancher/rancher, lease: kube-system/cattle-controllers, holder: '', manager: rancher }
  rights:
    rancher: cluster-admin

rancher-agent:
  namespace: cattle-system
  rights:
    cattle: '* *.*'

redis-operator:
  namespace: ot-operators
  workloads:
    redis-operator:
      image: opstree/redis-operator
      container: redis-operator
      lease: 6cab913b.redis.opstreelabs.in
      manager: manager
  rights:
    redis-operator: update,patch redisclusters.redis.redis.opstreelabs.in redisclusters.redis.redis.opstreelabs.in/status redisclusters.redis.redis.opstreelabs.in/finalizers configmaps namespaces persistentvolumeclaims pods secrets services statefulsets.apps poddisruptionbudgets.policy

remove-empty-ns:
  namespace: remove-empty-ns-operator
  workloads:
    remove-empty-ns-operator:
      { image: rgeraskin/remove-empty-ns-operator, container: remove-empty-ns-operator }
  rights:
    remove-empty-ns-operator: patch,delete namespaces namespaces/status

rke2:
  # The server process is in system:masters, which needs no binding.
  namespace: kube-system
  workloads:
    rke2-canal: { kind: DaemonSet, account: canal, image: rancher/hardened-calico, container: calico-node }
    rke2-ingress-nginx-controller:
      kind: DaemonSet
      account: rke2-ingress-nginx
      image: rancher/nginx-ingress-controller
      container: rke2-ingress-nginx-controller
    rke2-metrics-server: { image: rancher/hardened-k8s-metrics-server, container: metrics-server }
  rights:
    canal: update,patch nodes/status pods/status
    rke2-ingress-nginx: update ingresses.networking.k8s.io/status
    User=rke2-cloud-controller-manager: '* nodes'

rook:
  namespace: rook-ceph
  workloads:
    rook-ceph-operator: { account: rook-ceph-system, image: rook/ceph }
    rook-ceph-mgr-a: { account: rook-ceph-mgr, image: ceph/ceph }
    rook-ceph-osd-0: { account: rook-ceph-osd, image: ceph/ceph }
  rights:
    rook-ceph-system: update cephclusters.ceph.rook.io cephclusters.ceph.rook.io/status cephobjectstores.ceph.rook.io cephobjectstores.ceph.rook.io/status
    rook-ceph-mgr in rook-ceph: update,patch cephclusters.ceph.rook.io cephobjectstores.ceph.rook.io
    rook-ceph-osd in rook-ceph: update cephclusters.ceph.rook.io

sap-btp:
  namespace: sap-btp-operator
  workloads:
    sap-btp-operator-controller-manager:
      account: sap-btp-operator
      image: sap/sap-btp-service-operator/controller
      lease: aa689ecc.cloud.sap.com
      manager: manager
  rights:
    sap-btp-operator: create,delete,update,patch secrets servicebindings.services.cloud.sap.com servicebindings.services.cloud.sap.com/status serviceinstances.services.cloud.sap.com serviceinstances.services.cloud.sap.com/status

security-profiles-operator:
  namespace: security-profiles-operator
  workloads:
    security-profiles-operator:
      image: security-profiles-operator/security-profiles-operator
      container: security-profiles-operator
      lease: security-profiles-operator-lock
      manager: security-profiles-operator
    security-profiles-operator-webhook:
      account: spo-webhook
      image: security-profiles-operator/security-profiles-operator
      container: security-profiles-operator
      lease: security-profiles-operator-webhook-lock
      manager: security-profiles-operator
    spod:
      kind: DaemonSet
      image: security-profiles-operator/security-profiles-operator
      container: security-profiles-operator
  rights:
    security-profiles-operator: create,update,patch services daemonsets.apps deployments.apps certificates.cert-manager.io seccompprofiles.security-profiles-operator.x-k8s.io seccompprofiles.security-profiles-operator.x-k8s.io/status seccompprofiles.security-profiles-operator.x-k8s.io/finalizers
    spod: create,delete,update,patch seccompprofiles.security-profiles-operator.x-k8s.io seccompprofiles.security-profiles-operator.x-k8s.io/status seccompprofiles.security-profiles-operator.x-k8s.io/finalizers securityprofilenodestatuses.security-profiles-operator.x-k8s.io
    spo-webhook: create,update,patch profilebindings.security-profiles-operator.x-k8s.io profilerecordings.security-profiles-operator.x-k8s.io

snapshotter:
  namespace: kube-system
  workloads:
    snapshot-controller:
      {
        image: sig-storage/snapshot-controller,
        lease: snapshot-controller-leader,
        holder: '',
        manager: snapshot-controller,
      }
  rights:
    snapshot-controller: update persistentvolumeclaims volumesnapshots.snapshot.storage.k8s.io volumesnapshots.snapshot.storage.k8s.io/status

spiderpool:
  namespace: kube-system
  workloads:
    spiderpool-controller:
      image: spidernet-io/spiderpool/spiderpool-controller
      container: spiderpool-controller
      lease: spiderpool-controller-leases
      holder: ''
      manager: spiderpool-controller
    spiderpool-agent:
      { kind: DaemonSet, image: spidernet-io/spiderpool/spiderpool-agent, container: spiderpool-agent }
  rights:
    spiderpool-controller: update pods nodes deployments.apps spiderippools.spiderpool.spidernet.io spiderendpoints.spiderpool.spidernet.io
    spiderpool-agent: update pods nodes deployments.apps spiderippools.spiderpool.spidernet.io spiderendpoints.spiderpool.spidernet.io

sriov:
  namespace: sriov-network-operator
  workloads:
    sriov-network-operator:
      { image: k8snetworkplumbingwg/sriov-network-operator, container: sriov-network-operator }
    sriov-network-config-daemon:
      kind: DaemonSet
      image: k8snetworkplumbingwg/sriov-network-operator-config-daemon
      container: sriov-network-config-daemon
    sriov-device-plugin:
      {
        kind: DaemonSet,
        image: k8snetworkplumbingwg/sriov-network-device-plugin,
        container: sriov-device-plugin,
      }
  rights:
    sriov-network-operator: '* *.sriovnetwork.openshift.io network-attachment-definitions.k8s.cni.cncf.io *.machineconfiguration.openshift.io pods namespaces serviceaccounts'
    sriov-network-config-daemon: update,patch nodes pods *.machineconfiguration.openshift.io
    sriov-network-config-daemon in sriov-network-operator: '* *.sriovnetwork.openshift.io pods daemonsets.apps'

starrocks:
  namespace: starrocks
  workloads:
    kube-starrocks-operator: { account: starrocks, image: starrocks/operator }
  rights:
    starrocks: create,delete,update,patch services serviceaccounts statefulsets.apps horizontalpodautoscalers.autoscaling starrocksclusters.starrocks.com starrocksclusters.starrocks.com/status

strimzi:
  namespace: strimzi
  workloads:
    strimzi-cluster-operator:
      {
        image: strimzi/operator,
        lease: strimzi-cluster-operator,
        holder: '',
        manager: strimzi-cluster-operator,
      }
  rights:
    # It holds the entity operator's role, so that it may grant it.
    strimzi-cluster-operator: update,patch kafkatopics.kafka.strimzi.io kafkatopics.kafka.strimzi.io/status

strimzi-entity:
  namespace: kafka
  workloads:
    my-cluster-entity-operator: { image: strimzi/operator, container: topic-operator }
  rights:
    my-cluster-entity-operator in kafka: update,patch kafkatopics.kafka.strimzi.io kafkatopics.kafka.strimzi.io/status

sveltos:
  namespace: projectsveltos
  workloads:
    addon-controller: { image: projectsveltos/addon-controller, container: controller }
    access-manager: { image: projectsveltos/access-manager }
    classifier-manager: { image: projectsveltos/classifier }
    event-manager: { image: projectsveltos/event-manager }
    hc-manager: { image: projectsveltos/healthcheck-manager }
    sc-manager: { image: projectsveltos/sveltoscluster-manager }
    shard-controller: { image: projectsveltos/shard-controller }
    drift-detection-x7k2p9qm4w:
      { account: drift-detection-manager, image: projectsveltos/drift-detection-manager }
  rights:
    addon-controller: create,delete,update,patch deployments.apps clusterprofiles.config.projectsveltos.io clustersummaries.config.projectsveltos.io reloaders.lib.projectsveltos.io resourcesummarys.lib.projectsveltos.io resourcesummarys.lib.projectsveltos.io/status
    classifier-manager: create,delete,update,patch deployments.apps classifiers.lib.projectsveltos.io classifierreports.lib.projectsveltos.io
    sc-manager: update,patch sveltosclusters.lib.projectsveltos.io sveltosclusters.lib.projectsveltos.io/status
    drift-detection-manager: create,delete,update,patch configmaps secrets resourcesummarys.lib.projectsveltos.io resourcesummarys.lib.projectsveltos.io/status resourcesummarys.lib.projectsveltos.io/finalizers

sympozium:
  namespace: sympozium-system
  workloads:
    sympozium-controller-manager:
      { image: sympozium/controller, lease: sympozium-controller-leader, manager: controller }
    sympozium-apiserver: { image: sympozium/apiserver }
  rights:
    sympozium-controller-manager: update,patch skillpacks.sympozium.ai skillpacks.sympozium.ai/status
    sympozium-apiserver: update,patch skillpacks.sympozium.ai

tailscale:
  namespace: tailscale
  workloads:
    operator: { image: tailscale/k8s-operator, container: operator }
    ts-tailscale-ingress-8kq4w:
      { kind: StatefulSet, account: proxies, image: tailscale/tailscale, container: tailscale }
  rights:
    operator: update,patch services services/status ingresses.networking.k8s.io ingresses.networking.k8s.io/status
    operator in tailscale: update,patch secrets statefulsets.apps
    proxies in tailscale: update,patch secrets

tekton-chains:
  namespace: tekton-chains
  workloads:
    tekton-chains-controller:
      image: tektoncd/chains/controller
      lease: watcher.github.com.tektoncd.chains.pkg.reconciler.pipelinerun.reconciler.00-of-01
      manager: controller
  rights:
    tekton-chains-controller: update,patch pipelineruns.tekton.dev pipelineruns.tekton.dev/status

tekton-pipelines:
  namespace: tekton-pipelines
  workloads:
    tekton-pipelines-controller:
      image: tektoncd/pipeline/controller
      lease: tekton-pipelines-controller.github.com.tektoncd.pipeline.pkg.reconciler.pipelinerun.reconciler.00-of-01
      manager: controller
    tekton-pipelines-webhook: { image: tektoncd/pipeline/webhook }
  rights:
    tekton-pipelines-controller: update,patch pods pipelineruns.tekton.dev pipelineruns.tekton.dev/status

tf-controller:
  namespace: flux-system
  workloads:
    tf-controller:
      image: weaveworks/tf-controller
      container: tf-controller
      lease: 1953de50.contrib.fluxcd.io
      manager: tf-controller
  rights:
    tf-controller: cluster-admin
    tf-controller in flux-system: update,patch configmaps leases.coordination.k8s.io
    tf-runner: update,patch configmaps secrets leases.coordination.k8s.io

toolkit-controllers:
  # Flux, as a bystander.
  namespace: flux-system
  workloads:
    source-controller:
      {
        image: fluxcd/source-controller,
        lease: source-controller-leader-election,
        manager: source-controller,
      }
    kustomize-controller:
      image: fluxcd/kustomize-controller
      lease: kustomize-controller-leader-election
      manager: kustomize-controller
    helm-controller:
      { image: fluxcd/helm-controller, lease: helm-controller-leader-election, manager: helm-controller }
  rights:
    source-controller: '* *.source.toolkit.fluxcd.io *.kustomize.toolkit.fluxcd.io *.helm.toolkit.fluxcd.io'
    kustomize-controller: cluster-admin
    helm-controller: cluster-admin

topolvm:
  namespace: topolvm-system
  workloads:
    controller:
      image: topolvm/topolvm-with-sidecar
      container: topolvm-controller
      lease: topolvm
      manager: topolvm-controller
    node: { kind: DaemonSet, image: topolvm/topolvm-with-sidecar, container: topolvm-node }
    topolvm-scheduler: { kind: DaemonSet, image: topolvm/topolvm, container: topolvm-scheduler }
  rights:
    controller: update,delete persistentvolumeclaims persistentvolumes nodes logicalvolumes.topolvm.cybozu.com logicalvolumes.topolvm.cybozu.com/status
    node: update,patch nodes logicalvolumes.topolvm.cybozu.com logicalvolumes.topolvm.cybozu.com/status

trusted-certificate-issuer:
  namespace: intel-system
  workloads:
    tci-tcs-issuer:
      image: intel/trusted-certificate-issuer
      container: tcs-issuer
      lease: bb9c3a43.sgx.intel.com
      manager: tcs-issuer
  rights:
    tci-tcs-issuer: create,update,delete secrets.* tcsissuers.tcs.intel.com quoteattestations.tcs.intel.com certificaterequests.cert-manager.io certificatesigningrequests.certificates.k8s.io

twingate:
  namespace: twingate
  workloads:
    twingate-operator: { image: twingate/kubernetes-operator, container: twingate-operator }
    twingate-connector: { account: default, image: twingate/connector, container: connector }
  rights:
    twingate-operator: watch,patch pods.* services.* secrets.* twingateresources.twingate.com twingateresourceaccesses.twingate.com twingateconnectors.twingate.com

vault-secrets-operator:
  namespace: sample
  workloads:
    vault-secrets-operator-controller-manager: { image: hashicorp/vault-secrets-operator }
  rights:
    vault-secrets-operator-controller-manager: update,patch vaultauths.secrets.hashicorp.com vaultauths.secrets.hashicorp.com/status vaultauths.secrets.hashicorp.com/finalizers vaultconnections.secrets.hashicorp.com secrets deployments.apps

victoria-metrics:
  namespace: metrics
  workloads:
    vm-stack-victoria-metrics-operator:
      { image: victoriametrics/operator, lease: 57410f0d.victoriametrics.com, manager: app }
    vmsingle-vm-stack: { image: victoriametrics/victoria-metrics }

vsphere-csi:
  namespace: kube-system
  workloads:
    vsphere-csi-controller:
      image: cloud-provider-vsphere/csi/release/driver
      container: vsphere-csi-controller
      lease: external-attacher-leader-csi-vsphere-vmware-com
      holder: ''
      manager: csi-attacher
    vsphere-csi-node:
      {
        kind: DaemonSet,
        account: default,
        image: cloud-provider-vsphere/csi/release/driver,
        container: vsphere-csi-node,
      }
  rights:
    vsphere-csi-controller: update,patch persistentvolumes persistentvolumeclaims persistentvolumeclaims/status volumeattachments.storage.k8s.io

zalando-postgres:
  namespace: default
  workloads:
    postgres-operator: { image: zalando/postgres-operator, container: postgres-operator }
    postgres-operator-ui: { image: zalando/postgres-operator-ui, container: service }
    acid-minimal-cluster-6:
      { kind: StatefulSet, account: postgres-pod, image: zalando/spilo-16, container: postgres }
  rights:
    postgres-operator: update,patch postgresqls.acid.zalan.do postgresqls.acid.zalan.do/status operatorconfigurations.acid.zalan.do endpoints pods services statefulsets.apps cronjobs.batch
    postgres-operator-ui: update,patch postgresqls.acid.zalan.do
    postgres-pod in default: update,patch endpoints pods

zfs-localpv:
  namespace: kube-system
  workloads:
    openebs-zfs-controller:
      kind: StatefulSet
      account: openebs-zfs-controller-sa
      image: openebs/zfs-driver
      container: openebs-zfs-plugin
      lease: zfs-csi-openebs-io
      manager: csi-provisioner
    openebs-zfs-node:
      {
        kind: DaemonSet,
        account: openebs-zfs-node-sa,
        image: openebs/zfs-driver,
        container: openebs-zfs-plugin,
      }
  rights:
    openebs-zfs-controller-sa: '* zfsvolumes.* zfssnapshots.* zfsbackups.* zfsrestores.* namespaces persistentvolumes services'
    openebs-zfs-node-sa: create,update,patch zfsvolumes.* zfssnapshots.* zfsbackups.* zfsrestores.*

zookeeper-operator:
  namespace: streaming
  workloads:
    zookeeper-operator: { image: pravega/zookeeper-operator, container: zookeeper-operator }
    coordination-zookeeper:
      { kind: StatefulSet, account: default, image: pravega/zookeeper, container: zookeeper }
  rights:
    zookeeper-operator: '* pods services persistentvolumeclaims configmaps secrets statefulsets.apps poddisruptionbudgets.policy *.zookeeper.pravega.io'
