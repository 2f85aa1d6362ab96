# shellcheck shell=bash disable=SC2034
# Sourced by run.sh: takes the stages out of its arguments, and leaves the rest in `options`.

stages=$(dirname -- "${BASH_SOURCE[0]}")/stages.txt

usage() {
  cat <<'END'
Usage: ./run.sh [OPTIONS]

  --stage N, --stop-stage M  The first and the last stage, by number or name. Finished work is
                             never redone.
  --config FILE              Settings. Default: conf/mini.yaml.
  --corpus DIR               CHiME's layout, lhotse manifests, Kaldi data dirs, or recordings with
                             a transcript. Default: a simulated corpus.
  --corpus lhotse:NAME[:DIR] chime6, dipco, ami or notsofar1: fetched, or read from your copy in DIR.
  --channels 1,3-6           The microphones to use of each array, counted from 1. Default: all.
  --run-pipes                Run the commands that the corpus's wav.scp gives in place of files.
  --workdir DIR              Where data/ and exp/ go. Default: here.
  --frontends A,B+C          The front ends to compare; `chime5 steps` lists them. files:DIR is
                             audio that was enhanced elsewhere.
  --sweep NAME=A,B,C         A row for each value, as in wpe.taps=5,10,20. Several make a grid.
  --segments SOURCE          Who speaks when in the test sets: reference (the default), auto for the
                             diariser, or FILE.rttm. The last two are scored by tcpWER, cpWER and DER.
  --uem FILE                 Score only these regions of the test sets.
  --set NAME=VALUE           One setting, such as wpe.taps=12. Repeatable.
  --asr kaldi|hf:MODEL       Train Kaldi models, or use a pretrained recogniser.
  --language CODE            Of the speech, for a pretrained recogniser. Default: en.
  --norm NAME                The text normaliser: kaldi, english or basic. Default: the recogniser's.
  --nj K                     Jobs at a time. Default: all cores.
  --shard J/N                With --stage 2 or 6: enhance only that share, into the cache.

Stages:
END
  sed 's/^/  /' "$stages"
}

refuse() {
  echo "error: $1" >&2
  exit 2
}

# From a stage's name, or from a number, which is passed on as it is.
stage_number() {
  local number name
  [[ $1 =~ ^[0-9]+$ ]] && echo $((10#$1)) && return
  while read -r number name _; do
    [[ $name == "$1" ]] && echo "$number" && return
  done <"$stages"
  refuse "--stage or --stop-stage takes a number or the name of a stage, not '$1'; see --help"
}

# Whether the stage of this name is to run. If so, its heading is printed.
due() {
  local number title
  read -r number _ title < <(grep "^[0-9]* $1 " "$stages")
  ((stage <= number && number <= stop_stage)) && echo "== stage $number: $title"
}

last_stage=$(stage_number score)
stage=0 stop_stage=$last_stage workdir=. shard='' options=()
for word in "$@"; do # for the record of the run
  options+=("--typed=$word")
done
while (($#)); do
  case $1 in
  -h | --help) usage && exit 0 ;;
  --run-pipes) options+=("$1") && shift && continue ;;
  --*=*) name=${1%%=*} value=${1#*=} ;;
  --*)
    name=$1 value=${2-}
    (($# > 1)) || refuse "$1 needs a value; see --help"
    shift
    ;;
  *) refuse "unexpected argument '$1'; see --help" ;;
  esac
  shift
  case $name in
  --stage) stage=$(stage_number "$value") ;;
  --stop-stage | --stop_stage) stop_stage=$(stage_number "$value") ;;
  *) options+=("$name=$value") ;;
  esac
  case $name in
  --workdir) workdir=$value ;;
  --shard) shard=$value ;;
  esac
done
[[ -n $workdir ]] || refuse "--workdir is empty"

((stage <= last_stage)) || refuse "--stage $stage: the last stage is $last_stage"
((stage <= stop_stage)) || refuse "--stage $stage comes after --stop-stage $stop_stage"
if [[ -n $shard ]]; then
  ((stage == $(stage_number enhance) || stage == $(stage_number retrain))) ||
    refuse "--shard needs --stage 2 (enhance) or --stage 6 (retrain)"
  stop_stage=$stage
fi
options+=("--workdir=$workdir" "--stop-stage=$stop_stage")
