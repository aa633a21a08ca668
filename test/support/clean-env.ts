// A developer's own keys and servers must never be reached from a test, or from a process that one starts.
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_|OPENAI_|ANTHROPIC_|LLM_|PAWL_STORE|PAWL_ENCRYPTION_KEYS)/.test(name)) delete process.env[name];
}
