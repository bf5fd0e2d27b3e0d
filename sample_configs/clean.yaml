# For the audit that audit.yaml writes.
data: demo/noisy.npz
audit: demo/noisy-audit
action: relabel
out: demo/cleaned.npz
