# One node first, then growing batches. A node that fails keeps its old version, and no further
# batch starts.
- name: Roll CUDA, cuDNN and NCCL out
  hosts: "{{ pkgtool_hosts | default('all') }}"
  become: true
  gather_facts: false
  serial: "{{ pkgtool_batches | default([1, 4, '25%']) }}"
  any_errors_fatal: true
  roles:
    - pkgtool.fleet.node
