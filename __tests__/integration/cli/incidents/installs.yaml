# What each product puts in a cluster, cut down to its workloads and its rights to write the kinds in
# incidents.yaml. The names follow the projects' own manifests and defaults.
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

flink:
  namespace: default
  workloads:
    flink-kubernetes-operator: { account: flink-operator, image: apache/flink-kubernetes-operator }
  rights:
    flink-operator in flink: update,patch flinkdeployments.flink.apache.org flinkdeployments.flink.apache.org/status

garo:
  namespace: github-actions-runner-operator
  workloads:
    github-actions-runner-operator:
      { image: evryfs/github-actions-runner-operator, lease: 4ef9cd91.tietoevry.com, manager: manager }
  rights:
    github-actions-runner-operator: '* pods'

gke:
  namespace: kube-system
  workloads:
    l7-default-backend: { account: default, image: ingress-gce-404-server-with-metrics }
  rights:
    User=system:controller:glbc: update,patch services servicenetworkendpointgroups.networking.gke.io

kapp-controller:
  namespace: kapp-controller
  workloads:
    kapp-controller: { account: kapp-controller-sa, image: carvel-dev/kapp-controller }
  rights:
    kapp-controller-sa: '* apps.kappctrl.k14s.io apps.kappctrl.k14s.io/status'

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

kuberay:
  namespace: ray-system
  workloads:
    kuberay-operator: { image: kuberay/operator, lease: ray-operator-leader, manager: kuberay-operator }
  rights:
    kuberay-operator: update,patch rayclusters.ray.io rayclusters.ray.io/status rayclusters.ray.io/finalizers

kuik:
  namespace: kuik-system
  workloads:
    kube-image-keeper-controllers:
      { image: enix/kube-image-keeper, lease: a046788b.kuik.enix.io, manager: manager }
    kube-image-keeper-proxy:
      { kind: DaemonSet, account: kube-image-keeper-controllers, image: enix/kube-image-keeper }
  rights:
    kube-image-keeper-controllers: update,patch pods pods/finalizers cachedimages.kuik.enix.io

kueue:
  namespace: kueue-system
  workloads:
    kueue-controller-manager: { image: kueue/kueue, lease: c1f6bfd2.kueue.x-k8s.io, manager: kueue }
  rights:
    kueue-controller-manager: update,patch pods pods/status

kyverno:
  namespace: kyverno
  workloads:
    kyverno-admission-controller: { image: kyverno/kyverno, lease: kyverno, manager: kyverno }

longhorn:
  namespace: longhorn-system
  rights:
    longhorn-service-account: '* engineimages.longhorn.io engineimages.longhorn.io/status'
    longhorn-support-bundle: cluster-admin

metal3:
  namespace: baremetal-operator-system
  workloads:
    baremetal-operator-controller-manager:
      { image: metal3-io/baremetal-operator, lease: baremetal-operator, manager: baremetal-operator }
  rights:
    baremetal-operator-controller-manager: update,patch baremetalhosts.metal3.io baremetalhosts.metal3.io/status

noobaa:
  namespace: noobaa
  workloads:
    noobaa-operator: { account: noobaa, image: noobaa/noobaa-operator }
    noobaa-core: { kind: StatefulSet, account: noobaa, image: noobaa/noobaa-core }
  rights:
    noobaa in noobaa: '* *.noobaa.io'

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

sympozium:
  namespace: sympozium-system
  workloads:
    sympozium-controller-manager:
      { image: sympozium/controller, lease: sympozium-controller-leader, manager: controller }
    sympozium-apiserver: { image: sympozium/apiserver }
  rights:
    sympozium-controller-manager: update,patch skillpacks.sympozium.ai skillpacks.sympozium.ai/status
    sympozium-apiserver: update,patch skillpacks.sympozium.ai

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

victoria-metrics:
  namespace: metrics
  workloads:
    vm-stack-victoria-metrics-operator:
      { image: victoriametrics/operator, lease: 57410f0d.victoriametrics.com, manager: app }
    vmsingle-vm-stack: { image: victoriametrics/victoria-metrics }
