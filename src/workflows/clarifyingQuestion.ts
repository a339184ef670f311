/** What is asked of a request that could be a read or a write, here and by the plugin. It is Markdown. */
export const CLARIFYING_QUESTION =
  'Before I proceed - are you looking to **understand/analyze** this, or do you want to **make changes**?';
