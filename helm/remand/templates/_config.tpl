{{/* remand.yaml. Secrets stay out of it: it names the variables that remand.env fills. */}}
{{- define "remand.config" -}}
{{- $sasl := .Values.kafka.sasl -}}
{{- $tls := .Values.kafka.tls -}}
{{- $kafka := dict "bootstrap.servers" (required "set kafka.bootstrapServers to your brokers, as host:port" .Values.kafka.bootstrapServers) -}}
{{- if .Values.kafka.mskIamRegion -}}
  {{- if $sasl.secretName }}{{ fail "set only one of kafka.mskIamRegion and kafka.sasl.secretName" }}{{ end -}}
  {{- $_ := set $kafka "oauth_cb" "aws_msk_iam" -}}
  {{- $_ := set $kafka "sasl.oauthbearer.config" (printf "region=%s" .Values.kafka.mskIamRegion) -}}
{{- else if $sasl.secretName -}}
  {{- $_ := set $kafka "security.protocol" (ternary "SASL_SSL" "SASL_PLAINTEXT" $tls.enabled) -}}
  {{- $_ := set $kafka "sasl.mechanism" $sasl.mechanism -}}
  {{- $_ := set $kafka "sasl.username" "${KAFKA_USERNAME}" -}}
  {{- $_ := set $kafka "sasl.password" "${KAFKA_PASSWORD}" -}}
{{- else if $tls.enabled -}}
  {{- $_ := set $kafka "security.protocol" "SSL" -}}
{{- end -}}
{{- if $tls.secretName -}}
  {{- if not $tls.enabled }}{{ fail "kafka.tls.secretName needs kafka.tls.enabled" }}{{ end -}}
  {{- range $setting, $key := dict "ca" $tls.caKey "certificate" $tls.certKey "key" $tls.keyKey -}}
    {{- if $key }}{{ $_ := set $kafka (printf "ssl.%s.location" $setting) (printf "/etc/kafka-tls/%s" $key) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $config := dict "kafka" $kafka "data_dir" "/var/lib/remand" -}}
{{- if .Values.redis.secretName }}{{ $_ := set $config "redis_url" "${REDIS_URL}" }}{{ end -}}
{{- if .Values.database.secretName }}{{ $_ := set $config "database_url" "${DATABASE_URL}" }}{{ end -}}
{{- toYaml (mergeOverwrite $config (deepCopy .Values.config)) -}}
{{- end }}

{{/* A config of its own, so that only the pods that check the token are given it. */}}
{{- define "remand.serverConfig" -}}
{{- toYaml (merge (dict "server" (dict "token" "${REMAND_TOKEN}")) (include "remand.config" . | fromYaml)) -}}
{{- end }}

{{- define "remand.edgeConfig" -}}
{{- $base := eq .Values.edge.mode "offline" | ternary "remand.serverConfig" "remand.config" -}}
{{- $config := omit (include $base . | fromYaml) "database_url" -}}
{{- toYaml (mergeOverwrite $config (deepCopy .Values.edge.config)) -}}
{{- end }}

{{/* Of a config's text. Workers reload the sections left out, so those restart no pod. */}}
{{- define "remand.restartChecksum" -}}
{{- omit (fromYaml .) "policy" "agents" "policies" "split" "pinnable" | toJson | sha256sum -}}
{{- end }}

{{/* Takes variable, secretName and key. */}}
{{- define "remand.secretVariable" -}}
- name: {{ .variable }}
  valueFrom:
    secretKeyRef:
      name: {{ .secretName | quote }}
      key: {{ .key | quote }}
{{- end }}

{{/* Takes root and component, and optionally config. */}}
{{- define "remand.env" -}}
{{- $values := .root.Values -}}
- name: REMAND_CACHE_DIR
  value: /var/cache/remand
- name: HF_HOME
  value: /var/cache/remand/huggingface
- name: HOME
  value: /tmp
{{- with $values.kafka.sasl }}
{{- if .secretName }}
{{ include "remand.secretVariable" (dict "variable" "KAFKA_USERNAME" "secretName" .secretName "key" .usernameKey) }}
{{ include "remand.secretVariable" (dict "variable" "KAFKA_PASSWORD" "secretName" .secretName "key" .passwordKey) }}
{{- end }}
{{- end }}
{{- if $values.redis.secretName }}
{{ include "remand.secretVariable" (merge (dict "variable" "REDIS_URL") $values.redis) }}
{{- end }}
{{- if and $values.database.secretName (ne .component "edge") }}
{{ include "remand.secretVariable" (merge (dict "variable" "DATABASE_URL") $values.database) }}
{{- end }}
{{- if contains "${REMAND_TOKEN}" (.config | default "") }}
{{ include "remand.secretVariable" (merge (dict "variable" "REMAND_TOKEN") $values.server.token) }}
{{- end }}
{{- with $values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}
