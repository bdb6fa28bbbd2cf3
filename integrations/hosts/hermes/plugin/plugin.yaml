name: mnemolog
version: 0.1.0
description: Shared memory that can be corrected, replayed and erased.
# Stated, so that Hermes loads it as an ordinary plugin too. A provider cannot add a chat command.
kind: standalone
provides_hooks:
  - pre_gateway_dispatch
  - post_llm_call
  - on_session_finalize
