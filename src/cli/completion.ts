// Each shell asks "syncguard __complete WORD… PARTIAL", and gets Cobra's answer, which kubectl expects of a plugin too.
import { Argument, type Command, type Option } from 'commander';
import { SEVERITIES } from '../pipeline/findings.ts';
import { RULE_IDS } from '../rules/catalogue.ts';

export const COMPLETE = '__complete';

/** Cobra's last line: whether file names fit too. */
const [OR_FILES, NO_FILES] = [':0', ':4'];

const SCRIPTS = {
  bash: `_syncguard() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      ${OR_FILES}) ;;
      ${NO_FILES}) compopt +o default 2> /dev/null ;;
      *) COMPREPLY+=("\${line%%$'\\t'*}") ;;
    esac
  done < <(syncguard ${COMPLETE} "\${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _syncguard syncguard
`,
  zsh: `#compdef syncguard
_syncguard() {
  local -a answer=("\${(@f)$(syncguard ${COMPLETE} "\${(@)words[2,CURRENT]}")}")
  local -a candidates=("\${(@)answer[1,-2]/$'\\t'/:}")
  _describe syncguard candidates
  [[ $answer[-1] == ${NO_FILES} ]] || _files
}
if [[ $funcstack[1] == _syncguard ]]; then _syncguard "$@"; else compdef _syncguard syncguard; fi
`,
  fish: `function __syncguard
  set -l partial (commandline -ct)
  set -l answer (syncguard ${COMPLETE} (commandline -opc)[2..] "$partial")
  string match -v ':*' -- $answer
  if test $answer[-1] = ${OR_FILES}
    __fish_complete_path "$partial"
  end
end
complete -c syncguard -f -a '(__syncguard)'
`,
};

type Candidate = readonly [word: string, description?: string];

interface Offer {
  candidates: readonly Candidate[];
  takesFiles: boolean;
}

const plainly = (words: readonly string[] = []): Candidate[] => words.map((word) => [word]);

/** What a value may be, by the name that the help gives it. */
const NAMED_VALUES: Readonly<Record<string, readonly string[]>> = {
  threshold: [...SEVERITIES, ...RULE_IDS],
  'path-or-rule': RULE_IDS,
};

function valuesOf(name: string, choices: readonly string[] | undefined): Offer {
  return {
    candidates: plainly(choices ?? NAMED_VALUES[name]),
    takesFiles: /file|folder|path|kustomization/.test(name),
  };
}

function offerAfter(command: Command, words: readonly string[], partial: string): Offer {
  const [first, ...rest] = words;
  const help = command.createHelp();
  const commands = help.visibleCommands(command);
  const named = command.commands.find((each) => each.name() === first);
  if (named) return offerAfter(named, rest, partial);
  const options = help.visibleOptions(command);
  const awaits = ({ long, short, required }: Option): boolean => required && [long, short].includes(words.at(-1) ?? '');
  const option = options.find(awaits);
  if (option) return valuesOf(/<(.*)>/.exec(option.flags)?.[1] ?? '', option.argChoices);
  if (partial.startsWith('-'))
    return { candidates: options.map(({ long = '', description }) => [long, description]), takesFiles: false };
  const [argument] = command.registeredArguments;
  const { candidates, takesFiles } = valuesOf(argument?.name() ?? '', argument?.argChoices);
  const subcommands = commands.map((each): Candidate => [each.name(), help.subcommandDescription(each)]);
  return { candidates: [...(words.length === 0 ? subcommands : []), ...candidates], takesFiles };
}

/** The last word is the one that is being typed. */
function complete(program: Command, words: readonly string[]): string {
  // bash makes three words of --format=json, and the other shells one.
  const [, option, partial = ''] = /^(?:(--[\w-]+)=|=$)?(.*)$/s.exec(words.at(-1) ?? '') ?? [];
  const earlier = [...words.slice(0, -1).filter((word) => word !== '='), ...(option ? [option] : [])];
  const { candidates, takesFiles } = offerAfter(program, earlier, partial);
  const lines = candidates
    .filter(([word]) => word.startsWith(partial))
    .map((each) => `${option ? `${option}=` : ''}${each.join('\t')}`);
  return [...lines, takesFiles ? OR_FILES : NO_FILES, ''].join('\n');
}

export function defineCompletion(program: Command): void {
  program
    .command('completion')
    .description("print a shell's completion script")
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      '\nExamples:\n  source <(syncguard completion bash)\n  autoload -U compinit && compinit && source <(syncguard completion zsh)\n  syncguard completion fish | source',
    )
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell]));
  program
    .command(COMPLETE, { hidden: true })
    .argument('[word...]')
    .helpOption(false)
    .allowUnknownOption()
    .passThroughOptions()
    .action((words: string[]) => void process.stdout.write(complete(program, words)));
}
