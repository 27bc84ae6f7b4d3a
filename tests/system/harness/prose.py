"""Made-up text to render, in English and in Chinese."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

WORDS = """
a about account after agreed all amount and annual are at before between bridge by café carried
certificate closed committee could council customer daily delivery each eleven engine equal every
exactly few field following for from garden given harbour has however if in insurance into invoice
is island journey judge kept kitchen letter little market may million minimum morning must narrow
never not number of office on only or original over parcel payment period quality quarter quickly
railway received report résumé river schedule shall should signed small station supply than that the
their this through to twelve under until value village was weather were which while will window with
within would yearly yellow zone London Friday March Quebec Illinois well-known owner's
""".split()  # noqa: SIM905

CHINESE_WORDS = """
我们 今天 会议 通知 公司 客户 合同 已经 收到 付款 发票 时间 地点 北京 上海 广州 学校 图书馆
医院 银行 火车站 天气 春天 河流 城市 农村 发展 经济 技术 研究 报告 结果 问题 解决 方法 重要
安全 质量 检查 运输 包裹 仓库 价格 增加 减少 根据 规定 必须 可以 应当 提供 服务 管理 系统
数据 网络 文化 历史 教育 健康 环境 保护 建设 计划 完成 继续 欢迎 感谢 联系 电话 申请 证明
期限 保险 的 和 在 是 为 与 对 将
""".split()  # noqa: SIM905


def figure(r: Random) -> str:
    number = r.randrange(2, 9999)
    return r.choice([f"{number}", f"{number % 100}%", f"${number / 100:.2f}", f"({number})"])


def english_sentence(r: Random) -> list[str]:
    words = [figure(r) if r.random() < 0.07 else r.choice(WORDS) for _ in range(r.randint(6, 14))]
    words[0] = words[0][0].upper() + words[0][1:]
    words[r.randrange(1, len(words) - 1)] += r.choice(["", "", ",", ",", ";"])
    words[-1] += r.choice("....?")
    return [word + " " for word in words]


def chinese_sentence(r: Random) -> list[str]:
    words = r.choices(CHINESE_WORDS, k=r.randint(6, 12))
    words[r.randrange(len(words))] += r.choice(["", "", f"{r.randrange(2, 2999)}年"])
    words[r.randrange(1, len(words) - 1)] += "\N{FULLWIDTH COMMA}"
    words[-1] += "。"
    return words


@dataclass(frozen=True)
class Script:
    """`sentence` gives the pieces between which a line may break."""

    fonts: list[str]
    sentence: Callable[[Random], list[str]]
    goods: list[str]
    shop: str
    total: str


SCRIPTS = {
    "Latin": Script(
        [
            "LiberationSerif-Regular.ttf",
            "DejaVuSans.ttf",
            "LiberationSans-Regular.ttf",
            "DejaVuSerif.ttf",
            "LiberationMono-Regular.ttf",
        ],
        english_sentence,
        (  # noqa: SIM905
            "Rye bread,Whole milk 1L,Free-range eggs,Olive oil,Coffee 250g,Lemons,Dish soap,"
            "Cheddar,BATTERIES AA,Jasmine rice,Tomato paste,Green tea,Paper towels,Yogurt x4"
        ).split(","),
        "HARBOUR MARKET",
        "TOTAL",
    ),
    "Chinese": Script(
        ["wqy-microhei.ttc"],
        chinese_sentence,
        "全麦面包 纯牛奶 鸡蛋 花生油 咖啡 柠檬 洗衣液 豆腐 电池 大米 番茄酱 绿茶 纸巾 酸奶".split(),  # noqa: SIM905
        "海港便利店",
        "合计",
    ),
}
