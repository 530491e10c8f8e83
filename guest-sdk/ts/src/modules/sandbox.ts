// The operator chooses the backend. These exist so that a module shared with a
// NiceEval config still loads.
function backend(options: object = {}): object {
  return options;
}

export { backend as defineSandbox, backend as dockerSandbox, backend as e2bSandbox, backend as vercelSandbox };
