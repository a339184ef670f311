// How a model calls the tools of each real program.
export const geminiTools = {
  read: (file_path) => ({ name: 'read_file', input: { file_path } }),
  write: (file_path, content = 'x') => ({ name: 'write_file', input: { file_path, content } }),
  run: (command) => ({ name: 'run_shell_command', input: { command, description: 'A command' } }),
};

export const opencodeTools = {
  read: (filePath) => ({ name: 'read', input: { filePath } }),
  write: (filePath, content = 'x') => ({ name: 'write', input: { filePath, content } }),
  run: (command) => ({ name: 'bash', input: { command, description: 'A command' } }),
};
