# The key is Kubernetes' own, or there is none. README.md explains the fields.

- report: kyverno/kyverno/issues/8815
  cause: A policy that is newer than the Pod refuses the Job controller's update.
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

- report: kedacore/keda/issues/1231
  cause: A leftover APIService stops the deletion of every namespace, even an empty one.
  shows: [v1beta1.external.metrics.k8s.io]
  object: v1 Namespace review-2709
  apiService: { name: v1beta1.external.metrics.k8s.io, service: keda/keda-metrics-apiserver }

- report: argoproj/argo-workflows/issues/6629
  cause: The workflow has ended and deleted its claim, but its finished Pod is kept and still names the claim.
  shows: [etl-x7k2p-2871340962]
  destroys: the volume's data
  installs: [argo-workflows, csi-ebs]
  object: v1 PersistentVolumeClaim pipelines/etl-x7k2p-workdir
  fields: { spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 5Gi } } } }
  keys: [kubernetes.io/pvc-protection]
  status: { by: kube-controller-manager, phase: Bound }
  others:
    - waits: true
      apiVersion: v1
      kind: Pod
      metadata:
        {
          namespace: pipelines,
          name: etl-x7k2p-2871340962,
          labels: { workflows.argoproj.io/completed: 'true' },
        }
      spec:
        nodeName: worker-1
        restartPolicy: Never
        containers: [{ name: main, image: etl }]
        volumes: [{ name: workdir, persistentVolumeClaim: { claimName: etl-x7k2p-workdir } }]
      status: { phase: Succeeded }

- report: opendevstack/ods-pipeline/issues/647
  cause: The workspace ran out of space and was deleted, but the Pod of a failed pipeline run still refers to it.
  shows: [web-7xk2p-build-pod]
  destroys: the workspace's files
  installs: [ods-pipeline, tekton-pipelines]
  object: v1 PersistentVolumeClaim foo-cd/ods-workspace-web
  fields: { spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 2Gi } } } }
  keys: [kubernetes.io/pvc-protection]
  status: { by: kube-controller-manager, phase: Bound }
  others:
    - waits: true
      apiVersion: v1
      kind: Pod
      metadata: { namespace: foo-cd, name: web-7xk2p-build-pod }
      spec:
        nodeName: worker-1
        restartPolicy: Never
        containers: [{ name: step-build, image: ods-go-toolset }]
        volumes: [{ name: ws, persistentVolumeClaim: { claimName: ods-workspace-web } }]
      status: { phase: Failed }

- report: linkerd/linkerd2/issues/5606
  cause: An upgrade pruned the tap server and left its APIService, so no namespace can finish. The rest of the mesh runs.
  shows: [v1alpha1.tap.linkerd.io]
  installs: [linkerd]
  object: v1 Namespace emojivoto
  apiService: { name: v1alpha1.tap.linkerd.io, service: linkerd/linkerd-tap }
