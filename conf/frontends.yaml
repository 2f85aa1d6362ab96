# Named front ends. Use one wherever a step can stand: --frontends paper_wpe,paper_wpe+gss
paper_degraded:
  help: One channel, as recorded.
  chain: raw
