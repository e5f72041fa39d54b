{{/* "true" or nothing. Takes name, enabled, needs (a value's name) and given (that value). */}}
{{- define "remand.enabled" -}}
{{- $met := or (not .needs) .given -}}
{{- if eq (toString .enabled) "auto" -}}
  {{- if $met }}true{{ end -}}
{{- else if .enabled -}}
  {{- if not $met }}{{ fail (printf "%s needs %s" .name .needs) }}{{ end -}}
  true
{{- end -}}
{{- end }}

{{/* The workers that run, as YAML. A pod's own SQLite file would be lost with the pod. */}}
{{- define "remand.workers" -}}
{{- $stores := dict "cache" "redis" "corrector" "database" "audit" "database" "learner" "database" -}}
{{- $running := dict -}}
{{- range $name, $worker := .Values.workers -}}
  {{- $check := dict "name" (printf "workers.%s" $name) "enabled" $worker.enabled -}}
  {{- with get $stores $name -}}
    {{- $_ := set $check "needs" (printf "%s.secretName" .) -}}
    {{- $_ := set $check "given" (get $.Values .).secretName -}}
  {{- end -}}
  {{- if include "remand.enabled" $check }}{{ $_ := set $running $name $worker }}{{ end -}}
{{- end -}}
{{- toYaml $running -}}
{{- end }}

{{- define "remand.serverEnabled" -}}
{{- $server := .Values.server -}}
{{- include "remand.enabled" (dict "name" "server" "enabled" $server.enabled "needs" "server.token.secretName" "given" $server.token.secretName) -}}
{{- end }}
