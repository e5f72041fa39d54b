{{- $kafka := .Values.kafka }}
{{- $secured := or $kafka.sasl.secretName $kafka.tls.secretName $kafka.mskIamRegion }}
{{- /* KEDA connects from its own namespace, where a Service's bare name does not resolve. */}}
{{- $brokers := list }}
{{- range splitList "," $kafka.bootstrapServers }}
{{- $brokers = regexReplaceAll "^([-a-zA-Z0-9]+)(:[0-9]+)?$" (trim .) (printf "${1}.%s.svc${2}" $.Release.Namespace) | append $brokers }}
{{- end }}
{{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
{{- range $name, $worker := include "remand.workers" . | fromYaml }}
{{- if dig "autoscaling" "enabled" false $worker }}
{{- $self := dict "root" $ "component" $name }}
{{- $fullName := printf "%s-%s" (include "remand.name" $) $name }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "remand.metadata" $self | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $fullName }}
  minReplicaCount: {{ max 1 $worker.replicas }}
  maxReplicaCount: {{ $worker.autoscaling.maxReplicas }}
  triggers:
    # With no topic named, the lag is that of every topic the group reads.
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $brokers | quote }}
        consumerGroup: {{ printf "%s.%s" (dig "topic_prefix" "remand" $.Values.config) $name | quote }}
        lagThreshold: {{ int $worker.autoscaling.lagThreshold | quote }}
        offsetResetPolicy: earliest
        tls: {{ or $kafka.tls.enabled $kafka.mskIamRegion | empty | ternary "disable" "enable" }}
        {{- if $kafka.mskIamRegion }}
        sasl: oauthbearer
        saslTokenProvider: aws_msk_iam
        awsRegion: {{ quote $kafka.mskIamRegion }}
        {{- else if $kafka.sasl.secretName }}
        sasl: {{ get $mechanisms $kafka.sasl.mechanism }}
        {{- end }}
      {{- if $secured }}
      authenticationRef:
        name: {{ $fullName }}
      {{- end }}
{{- if $secured }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "remand.metadata" $self | nindent 2 }}
spec:
  {{- if $kafka.mskIamRegion }}
  podIdentity: {provider: aws}
  {{- end }}
  {{- if or $kafka.sasl.secretName $kafka.tls.secretName }}
  secretTargetRef:
  {{- end }}
    {{- $keys := dict "sasl" (dict "username" "usernameKey" "password" "passwordKey") "tls" (dict "ca" "caKey" "cert" "certKey" "key" "keyKey") }}
    {{- range $section, $parameters := $keys }}
    {{- $secret := get $kafka $section }}
    {{- range $parameter, $setting := $parameters }}
    {{- if and $secret.secretName (get $secret $setting) }}
    - {parameter: {{ $parameter }}, name: {{ quote $secret.secretName }}, key: {{ get $secret $setting | quote }}}
    {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
