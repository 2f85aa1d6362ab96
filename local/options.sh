# shellcheck shell=bash disable=SC2034
# Sourced by run.sh: takes the stage numbers out of its arguments, and leaves the rest in `options`.

usage() {
  cat <<'END'
Usage: ./run.sh [OPTIONS]

  --stage N, --stop-stage M  0 corpus, 1 data dirs, 2 enhance, 3 lexicon and LM, 4 GMM, 5 TDNN,
                             6 retrain, 7 decode, 8 score. Finished work is never redone.
  --config FILE              Settings. Default: conf/mini.yaml.
  --corpus DIR               CHiME's layout, lhotse manifests, Kaldi data dirs, or recordings with
                             a transcript. Default: a simulated corpus.
  --corpus lhotse:NAME[:DIR] chime6, dipco, ami or notsofar1: fetched, or read from your copy in DIR.
  --channels 1,3-6           The microphones to use of each array, counted from 1. Default: all.
  --run-pipes                Run the commands that the corpus's wav.scp gives in place of files.
  --workdir DIR              Where data/ and exp/ go. Default: here.
  --frontends A,B+C          The front ends to compare; `chime5 steps` lists them.
  --set NAME=VALUE           One setting, such as wpe.taps=12. Repeatable.
  --asr kaldi|hf:MODEL       Train Kaldi models, or use a pretrained recogniser.
  --language CODE            Of the speech, for a pretrained recogniser. Default: en.
  --norm NAME                The text normaliser: kaldi, english or basic. Default: the recogniser's.
  --nj K                     Jobs at a time. Default: all cores.
  --shard J/N                With --stage 2 or 6: enhance only that share, into the cache.
END
}

refuse() {
  echo "error: $1" >&2
  exit 2
}

stage=0 stop_stage=8 workdir=. shard='' options=()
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
  --stage | --stop-stage | --stop_stage) [[ $value =~ ^[0-9]+$ ]] || refuse "$name takes a number, not '$value'" ;;
  *) options+=("$name=$value") ;;
  esac
  case $name in
  --stage) stage=$((10#$value)) ;;
  --stop-stage | --stop_stage) stop_stage=$((10#$value)) ;;
  --workdir) workdir=$value ;;
  --shard) shard=$value ;;
  esac
done
[[ -n $workdir ]] || refuse "--workdir is empty"

((stage <= 8)) || refuse "--stage $stage: the last stage is 8"
((stage <= stop_stage)) || refuse "--stage $stage comes after --stop-stage $stop_stage"
if [[ -n $shard ]]; then
  ((stage == 2 || stage == 6)) || refuse "--shard needs --stage 2 or --stage 6"
  stop_stage=$stage
fi
options+=("--workdir=$workdir" "--stop-stage=$stop_stage")
